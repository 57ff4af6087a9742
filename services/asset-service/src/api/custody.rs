//! Handing assets out, and everything that ends their custody.

use contracts::asset::LossCondition;
use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, PathId, Routes, Unit};
use unit_of_work::{
    Error, Result, TenantScope, Tracked,
    values::{Day, Note, Voiding},
};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::{Context, custody},
    domain::{
        Asset, AssetChange, AssetId, AssetStatus, EmployeeId, Holder, RequestId, Return,
        custody::{require_end, require_start},
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(assign))
        .routes(routes!(take_back))
        .routes(routes!(undo_return))
        .routes(routes!(transfer))
        .routes(routes!(withhold))
        .routes(routes!(report))
        .routes(routes!(restore))
        .routes(routes!(retire))
        .routes(routes!(void))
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
    /// For custody that began before today. It cannot begin before the last one ended.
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
    let mut asset = unit.lock::<Asset>(id).await?;
    let holder = holder?;
    hand_over(&context, &mut asset, &holder, &body).await?;
    unit.updated(asset).await
}

async fn hand_over(
    context: &Context<'_>,
    asset: &mut Tracked<Asset>,
    holder: &Holder,
    body: &Assignment,
) -> Result<()> {
    let id = asset.id;
    let today = context.0.today();
    let request = context
        .lock_request_for(asset, holder, body.request_id)
        .await?;
    asset.apply(|asset| {
        asset.assign(
            holder,
            request.as_ref().map(|request| request.id),
            body.due_on.map(Into::into),
        )
    })?;
    if let Some(Day(day)) = body.assigned_on {
        let previous =
            custody::latest(context.0, vec![id], |instant| context.0.date_at(instant)).await?;
        require_start(day, previous.get(&id), today)?;
        if day < today {
            asset.count_from(day, &[])?;
        }
    }
    let Some(mut request) = request else {
        return Ok(());
    };
    request.apply(|request| request.fulfil(id))?;
    context.0.save(&mut request).await
}

/// Take an asset back from its holder and hand it to another employee, in one step
///
/// After a check-out to the wrong person, return it with `mistake` and assign it instead.
#[utoipa::path(post, path = "/api/assets/{id}/transfer", request_body = Assignment, responses((status = 200, body = Asset)))]
async fn transfer(PathId(id): PathId<Asset>, Command(unit, body): Command<Assignment>) -> Answer {
    let context = Context::open(&unit).await?;
    let (mut asset, mut holders) = context
        .lock_with_holders(id, Some(body.employee_id))
        .await?;
    asset.require_transferable_to(body.employee_id)?;
    Return::on(body.assigned_on.map(Into::into), unit.today()).apply_to(&mut asset)?;
    let recipient = holders.iter().find(|holder| holder.id == body.employee_id);
    hand_over(
        &context,
        &mut asset,
        recipient.ok_or_else(|| Holder::unknown("employeeId"))?,
        &body,
    )
    .await?;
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
    let (mut asset, holder) = Context::open(&unit).await?.lock_with_holder(id).await?;
    require_room_for(note.as_ref(), holder.as_deref())?;
    asset.apply(rule)?;
    asset.note(note);
    save_released(unit, asset, holder).await
}

fn require_room_for(note: Option<&Note>, answerable: Option<&Holder>) -> Result<()> {
    if note.is_some() && answerable.is_some_and(|holder| holder.erased) {
        let message = "whoever answers for the asset was erased, so no note or reason can be kept; leave it out";
        return Err(Error::conflict("erased", message));
    }
    Ok(())
}

async fn save_released(
    unit: Unit,
    mut asset: Tracked<Asset>,
    holder: Option<Tracked<Holder>>,
) -> Answer {
    unit.save(&mut asset).await?;
    if let Some(mut holder) = holder {
        Context(&unit).settle(&mut holder).await?;
    }
    unit.updated(asset).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"mistake": false}))]
struct CheckIn {
    /// For an asset that came back before today.
    returned_on: Option<Day>,
    /// The holder never had it. The custody leaves the history, and the request that it fulfilled is Pending again.
    mistake: Option<bool>,
}

/// Take an asset back
#[utoipa::path(post, path = "/api/assets/{id}/return", request_body = Option<CheckIn>, responses((status = 200, body = Asset)))]
async fn take_back(PathId(id): PathId<Asset>, Command(unit, body): Command<CheckIn>) -> Answer {
    let context = Context::open(&unit).await?;
    let (mut asset, holder) = context.lock_with_holder(id).await?;
    let returned_on = body.returned_on.map(Into::into);
    let how = if body.mistake == Some(true) {
        Return::Mistake
    } else {
        Return::on(returned_on, unit.today())
    };
    how.apply_to(&mut asset)?;
    if let Some(day) = returned_on {
        let latest = custody::latest(&unit, vec![id], |instant| unit.date_at(instant)).await?;
        require_end(
            "returnedOn",
            day,
            latest.get(&id).map(|span| span.began_on),
            None,
            unit.today(),
        )?;
    }
    if how == Return::Mistake
        && let Some(holder) = &holder
        && let Some(mistaken) = custody::latest_of(&unit, id).await?
        && let Some(mut request) = context.lock_request_fulfilled_by(&mistaken).await?
    {
        request.apply(|request| request.undo_fulfilment(holder))?;
        unit.save(&mut request).await?;
    }
    save_released(unit, asset, holder).await
}

/// Take a mistaken return back: whoever held the asset last still has it
///
/// It also works for a leaver, whose clearance it takes back.
#[utoipa::path(post, path = "/api/assets/{id}/undo-return", responses((status = 200, body = Asset)))]
async fn undo_return(PathId(id): PathId<Asset>, Command(unit, _): Command) -> Answer {
    // The holder is known only after the asset is locked, which is against the usual order of
    // locks.
    Context::exclusive(&unit).await?;
    let mut asset = unit.lock::<Asset>(id).await?;
    Error::require(asset.status, &[AssetStatus::Available], "undo a return")?;
    let latest = custody::latest_of(&unit, id).await?;
    let Some(latest) = latest.filter(|custody| custody.outcome.as_deref() == Some("Returned"))
    else {
        return Err(Error::conflict(
            "illegal_transition",
            "cannot undo a return: nobody has returned it; assign it instead",
        )
        .into());
    };
    let mut holder = unit.lock::<Holder>(latest.employee_id).await?;
    if holder.erased || holder.is_voided() {
        let message = "cannot undo the return: its last holder was erased or voided; report it as lost instead";
        return Err(Error::conflict("employee_terminated", message).into());
    }
    asset.apply(|asset| asset.record_custody(&holder, None, None))?;
    if let Some(day) = latest
        .span(|instant| unit.date_at(instant))
        .ended_on
        .filter(|day| *day < unit.today())
    {
        asset.count_from(day, &[])?;
    }
    asset.note(Some("The return was a mistake."));
    holder.apply(|holder| Ok(holder.owe_again()))?;
    save_released(unit, asset, Some(holder)).await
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
async fn report(
    PathId(id): PathId<Asset>,
    Command(unit, Report { condition, note }): Command<Report>,
) -> Answer {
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

/// Make a found, mended, withheld or retired asset Available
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

/// Take an asset out of the stock
#[utoipa::path(post, path = "/api/assets/{id}/retire", request_body = Option<Retirement>, responses((status = 200, body = Asset)))]
async fn retire(PathId(id): PathId<Asset>, Command(unit, body): Command<Retirement>) -> Answer {
    release(unit, id, body.reason, |asset| {
        asset.retire(body.kept_by_holder.unwrap_or_default())
    })
    .await
}

/// Void a record that should never have existed
///
/// It leaves every list and report, and its tag is free. This cannot be undone. It is refused while someone holds the asset.
#[utoipa::path(post, path = "/api/assets/{id}/void", request_body = Voiding, responses((status = 200, body = Asset)))]
async fn void(PathId(id): PathId<Asset>, Command(unit, body): Command<Voiding>) -> Answer {
    let (mut asset, holder) = Context::open(&unit).await?.lock_with_holder(id).await?;
    Asset::void(&mut asset)?;
    asset.note(Some(body.reason));
    save_released(unit, asset, holder).await
}
