//! Giving all that the service holds on one person.

use api_types::assets::{HolderData, KnownEmployee};
use axum::Json;
use service_host::{PathId, PrivacyReader, Problem, Routes};
use unit_of_work::{Aggregate, TenantScope};
use utoipa_axum::routes;

use crate::{
    custody::{history::holdings_of, queries::releases_of},
    holders::model::Holder,
    requests,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(personal_data))
}

/// Give all that this service holds on an employee
#[utoipa::path(
    get,
    path = "/api/employees/{id}/personal-data",
    responses((status = 200, body = HolderData)),
    extensions(("x-privacy" = json!(true)))
)]
async fn personal_data(
    reader: PrivacyReader,
    PathId(id): PathId<Holder>,
) -> Result<Json<HolderData>, Problem> {
    let holder = reader.get::<Holder>(id).await?;
    let releases = releases_of(&*reader, id).await?;
    let requests = requests::queries::of_employee(&*reader, id).await?;
    let holdings = holdings_of(&reader, id, &releases).await?;

    let mut aggregate_ids: Vec<_> = requests.iter().map(|request| request.id.uuid()).collect();
    aggregate_ids.push(holder.aggregate_id());
    aggregate_ids.push(id.uuid());
    let trail = reader.trail(aggregate_ids).await?;

    Ok(Json(HolderData {
        employee: KnownEmployee {
            id: id.uuid(),
            employee_number: holder.employee_number,
            name: holder.name_key,
            email: holder.email_key,
            last_day: holder.last_day,
            erased: holder.erased,
        },
        requests: requests.into_iter().map(Into::into).collect(),
        assets: holdings.into_iter().map(|holding| holding.asset).collect(),
        releases: releases.into_iter().map(Into::into).collect(),
        trail,
    }))
}
