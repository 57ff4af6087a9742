//! Handing assets out, and everything that ends their custody.

use contracts::asset::LossCondition;
use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, Empty, Listing, Page, PathId, Problem, Reader, Routes, Unit};
use unit_of_work::{
    Error, Result, TenantScope, Tracked,
    values::{Day, Note},
};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::{
        Context,
        custody::{self, Custody},
    },
    domain::{Asset, AssetChange, AssetId, EmployeeId, Holder, RequestId},
};

pub fn routes() -> Routes {
    let in_use = Routes::new().routes(routes!(assign)).routes(routes!(take_back)).routes(routes!(history));
    in_use
        .routes(routes!(transfer))
        .routes(routes!(withhold))
        .routes(routes!(report))
        .routes(routes!(restore))
        .routes(routes!(retire))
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
    /// For custody that began before today.
    assigned_on: Option<Day>,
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
    hand_over(&context, &mut asset, &holder, &body).await?;
    unit.updated(asset).await
}

async fn hand_over(
    context: &Context<'_>,
    asset: &mut Tracked<Asset>,
    holder: &Holder,
    body: &Assignment,
) -> Result<()> {
    let (id, today) = (asset.id, context.0.today());
    let request = context.lock_request_for(asset, holder, body.request_id).await?;
    asset
        .apply(|asset| asset.assign(holder, request.as_ref().map(|request| request.id), body.due_on.map(Into::into)))?;
    match body.assigned_on {
        Some(Day(day)) if day > today => {
            return Err(Error::invalid("assignedOn", "is in the future; assign it on the day that it is handed over"));
        }
        Some(Day(day)) if day < today => asset.count_from(day, &[])?,
        _ => {}
    }
    let Some(mut request) = request else { return Ok(()) };
    request.apply(|request| request.fulfil(id))?;
    context.0.save(&mut request).await
}

/// Take an asset back from its holder and hand it to another employee, in one step
#[utoipa::path(post, path = "/api/assets/{id}/transfer", request_body = Assignment, responses((status = 200, body = Asset)))]
async fn transfer(PathId(id): PathId<Asset>, Command(unit, body): Command<Assignment>) -> Answer {
    let context = Context::open(&unit).await?;
    let (mut asset, mut holders) = context.lock_with_holders(id, Some(body.employee_id)).await?;
    asset.apply(|asset| asset.give_up_for(body.employee_id))?;
    if let Some(Day(day)) = body.assigned_on.filter(|day| day.0 < unit.today()) {
        let latest = custody::latest(&unit, vec![id], |instant| unit.date_at(instant)).await?;
        if let Some(began) = latest.get(&id).map(|began| began.on).filter(|began| day < *began) {
            let message = format!("is before {began}, when its holder got it; give that day or a later one");
            return Err(Error::Invalid { code: "dates_out_of_order", field: "assignedOn", message }.into());
        }
        asset.count_from(day, &[])?;
    }
    let recipient = holders.iter().find(|holder| holder.id == body.employee_id);
    hand_over(&context, &mut asset, recipient.ok_or_else(|| Holder::unknown("employeeId"))?, &body).await?;
    unit.save(&mut asset).await?;
    for holder in &mut holders {
        context.settle(holder).await?;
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
    if note.is_some() && holder.as_ref().is_some_and(|holder| holder.erased) {
        let message = "whoever answers for the asset was erased, so no note or reason can be kept; leave it out";
        return Err(Error::conflict("erased", message).into());
    }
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

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"note": "New battery, back in a week"}))]
struct Withholding {
    #[garde(dive)]
    note: Option<Note>,
}

/// Make an asset Unavailable: in repair, being set up, or installed somewhere
#[utoipa::path(post, path = "/api/assets/{id}/withhold", request_body = Option<Withholding>, responses((status = 200, body = Asset)))]
async fn withhold(PathId(id): PathId<Asset>, Command(unit, body): Command<Withholding>) -> Answer {
    release(unit, id, body.note, Asset::withhold).await
}

/// Make a found, mended or withheld asset Available
#[utoipa::path(post, path = "/api/assets/{id}/restore", responses((status = 200, body = Asset)))]
async fn restore(PathId(id): PathId<Asset>, Command(unit, _): Command) -> Answer {
    release(unit, id, None, Asset::restore).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"reason": "End of life"}))]
struct Retirement {
    /// Its holder keeps it, and owes nothing for it.
    #[garde(skip)]
    kept_by_holder: Option<bool>,
    #[garde(dive)]
    reason: Option<Note>,
}

/// Take an asset out of use for good
#[utoipa::path(post, path = "/api/assets/{id}/retire", request_body = Option<Retirement>, responses((status = 200, body = Asset)))]
async fn retire(PathId(id): PathId<Asset>, Command(unit, body): Command<Retirement>) -> Answer {
    release(unit, id, body.reason, |asset| asset.retire(body.kept_by_holder.unwrap_or_default())).await
}

/// List who has held an asset, oldest first
#[utoipa::path(get, path = "/api/assets/{id}/history", responses((status = 200, body = Page<Custody>)))]
async fn history(reader: Reader, PathId(id): PathId<Asset>, listing: Listing<Empty>) -> Result<Page<Custody>, Problem> {
    reader.get::<Asset>(id).await?;
    let custodies = custodies(&reader, id, listing.after()?.unwrap_or_default(), listing.limit + 1).await?;
    let total = listing.total(custody::count(&reader, id)).await?;
    Ok(Page { total, ..listing.page(custodies, |custody| custody.version) })
}

/// With their days and instants as the service's time zone has them.
pub async fn custodies(reader: &Reader, id: AssetId, after_version: i64, limit: usize) -> Result<Vec<Custody>> {
    let mut custodies = custody::list(reader, id, after_version, limit).await?;
    for custody in &mut custodies {
        custody.ended_at_utc = custody.ended_on.map(|day| reader.start_of(day)).or(custody.ended_at_utc);
        match custody.assigned_on {
            Some(day) => custody.assigned_at_utc = reader.start_of(day),
            None => custody.assigned_on = Some(reader.date_at(custody.assigned_at_utc)),
        }
    }
    Ok(custodies)
}
