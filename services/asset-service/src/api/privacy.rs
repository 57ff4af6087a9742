//! A person's own data.

use axum::Json;
use chrono::NaiveDate;
use serde::Serialize;
use service_host::{PathId, PrivacyReader, Problem, Routes, Trail};
use unit_of_work::{Aggregate, TenantScope};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::holdings::{HeldAsset, held_by};
use crate::{
    db::{
        custody::{self, Release},
        request,
    },
    domain::{AssetRequest, EmployeeId, Holder},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(personal_data))
}

/// What this service has heard of an employee. It keeps their name and email in lower case.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct KnownEmployee {
    #[schema(value_type = Uuid)]
    id: EmployeeId,
    employee_number: String,
    name: String,
    email: Option<String>,
    last_day: Option<NaiveDate>,
    erased: bool,
}

#[derive(Serialize, ToSchema)]
struct HolderData {
    employee: KnownEmployee,
    requests: Vec<AssetRequest>,
    assets: Vec<HeldAsset>,
    /// Each time that they stopped answering for an asset, with what was noted.
    releases: Vec<Release>,
    #[serde(flatten)]
    trail: Trail,
}

/// Give all that this service holds on an employee
#[utoipa::path(get, path = "/api/employees/{id}/personal-data", responses((status = 200, body = HolderData)), extensions(("x-privacy" = json!(true))))]
async fn personal_data(
    reader: PrivacyReader,
    PathId(id): PathId<Holder>,
) -> Result<Json<HolderData>, Problem> {
    let holder = reader.get::<Holder>(id).await?;
    let releases = custody::releases_of(&*reader, id).await?;
    let mut requests = reader
        .rows(request::Entity)
        .filter(request::EMPLOYEE.is(id))
        .all()
        .await?;
    requests.sort_by_key(|request| request.created_at_utc);
    let assets = held_by(&reader, id, &releases).await?;
    let records = requests
        .iter()
        .map(|request| request.id.uuid())
        .chain([holder.aggregate_id(), id.uuid()]);
    let trail = reader.trail(records.collect()).await?;
    let Holder {
        employee_number,
        name_key: name,
        email_key: email,
        last_day,
        erased,
        ..
    } = holder;
    let employee = KnownEmployee {
        id,
        employee_number,
        name,
        email,
        last_day,
        erased,
    };
    Ok(Json(HolderData {
        employee,
        requests,
        assets,
        releases,
        trail,
    }))
}
