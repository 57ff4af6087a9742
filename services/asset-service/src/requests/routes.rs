//! Raising, listing, rejecting and reopening requests.

use api_types::assets::{self as api, AssetRequestFilter, NewAssetRequest, Rejection};
use service_host::{Answer, Command, Created, Listing, Page, PathId, Problem, Reader, Routes};
use unit_of_work::{TenantScope, Tracked};
use utoipa_axum::routes;

use super::{
    model::{AssetRequest, RequestId},
    queries,
};
use crate::{
    holders::{
        model::{EmployeeId, Holder},
        queries::lock_recipient,
    },
    inventory::{
        duplicates::warnings_for,
        queries::{locks::lock_inventory_shared, search::ids_held_by},
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(raise, list))
        .routes(routes!(show))
        .routes(routes!(reject))
        .routes(routes!(reopen))
}

/// Ask for equipment for an employee
///
/// The answer warns of another spelling of a category that no asset has.
#[utoipa::path(
    post,
    path = "/api/asset-requests",
    request_body = NewAssetRequest,
    responses((status = 201, body = Created<api::AssetRequest>))
)]
async fn raise(Command(unit, new): Command<NewAssetRequest>) -> Answer {
    lock_inventory_shared(&unit).await?;
    let holder = lock_recipient(&unit, EmployeeId::from_uuid(new.employee_id)).await?;
    let warnings = warnings_for(&unit, None, Some(&new.category)).await?;

    let request = Tracked::create(AssetRequest::raise(
        RequestId::fresh(),
        &holder,
        new.category.into(),
        new.note.map(Into::into),
    ))?;
    unit.created_with("/api/asset-requests", request, warnings)
        .await
}

/// List requests
#[utoipa::path(
    get,
    path = "/api/asset-requests",
    params(AssetRequestFilter),
    responses((status = 200, body = Page<api::AssetRequest>))
)]
async fn list(
    reader: Reader,
    listing: Listing<AssetRequestFilter>,
) -> Result<Page<api::AssetRequest>, Problem> {
    let requests = queries::filtered(&reader, &listing.filter);
    let page = reader.page(requests, &listing).await?;
    Ok(page.map(api::AssetRequest::from))
}

/// Show a request
#[utoipa::path(
    get,
    path = "/api/asset-requests/{id}",
    responses((status = 200, body = api::AssetRequest))
)]
async fn show(reader: Reader, PathId(id): PathId<AssetRequest>) -> Answer {
    reader.show::<AssetRequest>(id).await
}

/// Turn a pending request down
#[utoipa::path(
    post,
    path = "/api/asset-requests/{id}/reject",
    request_body = Option<Rejection>,
    responses((status = 200, body = api::AssetRequest))
)]
async fn reject(
    PathId(id): PathId<AssetRequest>,
    Command(unit, body): Command<Rejection>,
) -> Answer {
    let reason = body.reason.map(Into::into);
    unit.act(id, |request: &mut AssetRequest| request.reject(reason))
        .await
}

/// Make a request Pending again: one that was rejected, or fulfilled with an asset that they no longer hold
#[utoipa::path(
    post,
    path = "/api/asset-requests/{id}/reopen",
    responses((status = 200, body = api::AssetRequest))
)]
async fn reopen(PathId(id): PathId<AssetRequest>, Command(unit, _): Command) -> Answer {
    lock_inventory_shared(&unit).await?;
    let employee_id = unit.get::<AssetRequest>(id).await?.employee_id;
    let holder = unit.lock::<Holder>(employee_id).await?;
    let held = ids_held_by(&unit, holder.id).await?;

    unit.act(id, |request: &mut AssetRequest| {
        request.reopen(&holder, &held)
    })
    .await
}
