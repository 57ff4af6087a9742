//! Requests for equipment.

use garde::Validate;
use sea_orm::ColumnTrait;
use serde::Deserialize;
use service_host::{Answer, Command, Created, Listing, Page, PathId, Problem, Reader, Routes};
use unit_of_work::{
    IdList, TenantScope, Tracked, text,
    values::{Name, Note},
};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::duplicates::warnings_for;
use crate::{
    db::{
        Context, asset,
        request::{Column, EMPLOYEE, Entity, Status},
    },
    domain::{AssetRequest, EmployeeId, Holder, RequestId},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(raise, list))
        .routes(routes!(show))
        .routes(routes!(reject))
        .routes(routes!(reopen))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"employeeId": "019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70", "category": "Laptop", "note": "For the lab"}))]
struct NewAssetRequest {
    #[garde(skip)]
    #[schema(value_type = Uuid)]
    employee_id: EmployeeId,
    #[garde(dive)]
    category: Name,
    #[garde(dive)]
    note: Option<Note>,
}

/// Ask for equipment for an employee
///
/// The answer warns of another spelling of a category that no asset has.
#[utoipa::path(post, path = "/api/asset-requests", request_body = NewAssetRequest, responses((status = 201, body = Created<AssetRequest>)))]
async fn raise(Command(unit, new): Command<NewAssetRequest>) -> Answer {
    let holder = Context::open(&unit)
        .await?
        .lock_recipient(new.employee_id)
        .await?;
    let warnings = warnings_for(&unit, None, Some(&new.category)).await?;
    let request = AssetRequest::raise(
        RequestId::fresh(),
        &holder,
        new.category.into(),
        new.note.map(Into::into),
    );
    unit.created_with("/api/asset-requests", Tracked::create(request)?, warnings)
        .await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    status: Option<Status>,
    #[param(value_type = Option<Uuid>)]
    employee_id: Option<EmployeeId>,
    /// Those of any of these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    employee_ids: Option<IdList<Holder>>,
    /// Words that must all be in the category or the note.
    q: Option<String>,
}

/// List requests
#[utoipa::path(get, path = "/api/asset-requests", params(Filter), responses((status = 200, body = Page<AssetRequest>)))]
async fn list(reader: Reader, listing: Listing<Filter>) -> Result<Page<AssetRequest>, Problem> {
    let Filter {
        status,
        employee_id,
        employee_ids,
        q,
    } = &listing.filter;
    let query = reader
        .rows(Entity)
        .filter_if(*status, |status| Column::Status.eq(status))
        .filter_if(employee_ids.as_ref(), |ids| EMPLOYEE.is_any_of(ids.iter()))
        .filter_if(*employee_id, |id| EMPLOYEE.is(id));
    reader
        .page(query.filter(text::matching(q.as_deref())), &listing)
        .await
}

/// Show a request
#[utoipa::path(get, path = "/api/asset-requests/{id}", responses((status = 200, body = AssetRequest)))]
async fn show(reader: Reader, PathId(id): PathId<AssetRequest>) -> Answer {
    reader.show::<AssetRequest>(id).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "None in stock"}))]
struct Rejection {
    #[garde(dive)]
    reason: Option<Note>,
}

/// Turn a pending request down
#[utoipa::path(post, path = "/api/asset-requests/{id}/reject", request_body = Option<Rejection>, responses((status = 200, body = AssetRequest)))]
async fn reject(
    PathId(id): PathId<AssetRequest>,
    Command(unit, body): Command<Rejection>,
) -> Answer {
    unit.act(id, |request: &mut AssetRequest| {
        request.reject(body.reason.map(Into::into))
    })
    .await
}

/// Make a request Pending again: one that was rejected, or fulfilled with an asset that they no longer hold
#[utoipa::path(post, path = "/api/asset-requests/{id}/reopen", responses((status = 200, body = AssetRequest)))]
async fn reopen(PathId(id): PathId<AssetRequest>, Command(unit, _): Command) -> Answer {
    Context::open(&unit).await?;
    let holder = unit
        .lock::<Holder>(unit.get::<AssetRequest>(id).await?.employee_id)
        .await?;
    let held = unit
        .rows(asset::Entity)
        .filter(asset::HOLDER.is(holder.id))
        .ids()
        .await?;
    unit.act(id, |request: &mut AssetRequest| {
        request.reopen(&holder, &held)
    })
    .await
}
