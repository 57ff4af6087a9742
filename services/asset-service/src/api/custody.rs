//! Handing assets out, and everything that ends their custody.

use contracts::asset::LossCondition;
use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, Empty, Listing, Page, PathId, Problem, Reader, Routes, Unit};
use unit_of_work::{
    Error, Result, TenantScope,
    values::{Day, Note},
};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::{
        Context,
        custody::{self, Custody},
    },
    domain::{Asset, AssetChange, AssetId, EmployeeId, RequestId},
};

pub fn routes() -> Routes {
    let in_use = Routes::new().routes(routes!(assign)).routes(routes!(take_back)).routes(routes!(history));
    in_use.routes(routes!(report)).routes(routes!(restore)).routes(routes!(retire))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"employeeId": "019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70"}))]
struct Assignment {
    #[schema(value_type = Uuid)]
    employee_id: EmployeeId,
    /// If absent, the employee's oldest pending request of this category is fulfilled.
    #[schema(value_type = Option<Uuid>)]
    request_id: Option<RequestId>,
    due_on: Option<Day>,
}

/// Hand an asset to an employee
///
/// An employee that this service has not heard of yet gets 422 `unknown_employee`, with `Retry-After`.
#[utoipa::path(post, path = "/api/assets/{id}/assign", request_body = Assignment, responses((status = 200, body = Asset)))]
async fn assign(PathId(id): PathId<Asset>, Command(unit, body): Command<Assignment>) -> Answer {
    let context = Context::open(&unit).await?;
    // A missing asset is a 404, whoever it was meant for.
    let holder = match context.lock_recipient(body.employee_id).await {
        Err(refusal @ (Error::NotHeardOf { .. } | Error::Conflict { .. })) => Err(refusal),
        locked => Ok(locked?),
    };
    let (mut asset, holder) = (unit.lock::<Asset>(id).await?, holder?);
    let request = context.lock_request_for(&asset, &holder, body.request_id).await?;
    asset.apply(|asset| {
        asset.assign(&holder, request.as_ref().map(|request| request.id), body.due_on.map(Into::into))
    })?;
    if let Some(mut request) = request {
        request.apply(|request| request.fulfil(id))?;
        unit.save(&mut request).await?;
    }
    unit.updated(asset).await
}

/// Runs a rule that may leave a leaver answering for nothing.
async fn release(
    unit: Unit,
    id: AssetId,
    note: Option<Note>,
    rule: impl FnOnce(&mut Asset) -> Result<AssetChange>,
) -> Answer {
    let context = Context::open(&unit).await?;
    let (mut asset, holder) = context.lock_with_holder(id).await?;
    asset.apply(rule)?;
    asset.note(note);
    unit.save(&mut asset).await?;
    if let Some(mut holder) = holder {
        context.settle(&mut holder).await?;
    }
    unit.updated(asset).await
}

/// Take an asset back
#[utoipa::path(post, path = "/api/assets/{id}/return", responses((status = 200, body = Asset)))]
async fn take_back(PathId(id): PathId<Asset>, Command(unit, _): Command) -> Answer {
    release(unit, id, None, Asset::take_back).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"condition": "Lost", "note": "Left on a train"}))]
struct Report {
    #[garde(skip)]
    condition: LossCondition,
    #[garde(dive)]
    note: Option<Note>,
}

/// Report an asset as lost or damaged; this ends its custody
#[utoipa::path(post, path = "/api/assets/{id}/report", request_body = Report, responses((status = 200, body = Asset)))]
async fn report(PathId(id): PathId<Asset>, Command(unit, Report { condition, note }): Command<Report>) -> Answer {
    release(unit, id, note, |asset| asset.report(condition)).await
}

/// Make a found or mended asset Available
#[utoipa::path(post, path = "/api/assets/{id}/restore", responses((status = 200, body = Asset)))]
async fn restore(PathId(id): PathId<Asset>, Command(unit, _): Command) -> Answer {
    release(unit, id, None, Asset::restore).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "End of life"}))]
struct Retirement {
    #[garde(dive)]
    reason: Option<Note>,
}

/// Take an asset out of use for good
#[utoipa::path(post, path = "/api/assets/{id}/retire", request_body = Option<Retirement>, responses((status = 200, body = Asset)))]
async fn retire(PathId(id): PathId<Asset>, Command(unit, body): Command<Retirement>) -> Answer {
    release(unit, id, body.reason, Asset::retire).await
}

/// List who has held an asset, oldest first
#[utoipa::path(get, path = "/api/assets/{id}/history", responses((status = 200, body = Page<Custody>)))]
async fn history(reader: Reader, PathId(id): PathId<Asset>, listing: Listing<Empty>) -> Result<Page<Custody>, Problem> {
    reader.get::<Asset>(id).await?;
    let custodies = custody::list(&reader, id, listing.after()?.unwrap_or_default(), listing.limit + 1).await?;
    Ok(listing.page(custodies, |custody| custody.version))
}
