//! Taking an asset back, and the other changes of status that may leave a leaver answering for
//! nothing.

use api_types::{
    assets::{self as api, CheckIn, LossReport, Retirement, Withholding},
    values::{Note, Voiding},
};
use contracts::asset::LossCondition;
use service_host::{Answer, Command, PathId, Routes, Unit};
use unit_of_work::{Error, Result, TenantScope, Tracked};
use utoipa_axum::routes;

use crate::{
    custody::{clearance, queries, rules},
    holders::model::Holder,
    inventory::{
        model::{Asset, AssetId, AssetStatus},
        queries::locks::{
            AssetWithHolder, lock_inventory_exclusively, lock_inventory_shared, lock_with_holder,
        },
        rules::lifecycle::{AssetChange, Return},
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(take_back))
        .routes(routes!(undo_return))
        .routes(routes!(withhold))
        .routes(routes!(report))
        .routes(routes!(restore))
        .routes(routes!(retire))
        .routes(routes!(void))
}

/// Take an asset back
#[utoipa::path(
    post,
    path = "/api/assets/{id}/return",
    request_body = Option<CheckIn>,
    responses((status = 200, body = api::Asset))
)]
async fn take_back(PathId(id): PathId<Asset>, Command(unit, body): Command<CheckIn>) -> Answer {
    lock_inventory_shared(&unit).await?;
    let AssetWithHolder { mut asset, holder } = lock_with_holder(&unit, id).await?;

    let returned_on = body.returned_on.map(Into::into);
    let how = if body.mistake == Some(true) {
        Return::Mistake
    } else {
        Return::on(returned_on, unit.today())
    };
    how.apply_to(&mut asset)?;

    if let Some(day) = returned_on {
        let latest = queries::latest_period(&unit, id).await?;
        let began_on = latest.map(|period| period.began_on);
        rules::require_end("returnedOn", day, began_on, None, unit.today())?;
    }

    if how == Return::Mistake
        && let Some(holder) = &holder
        && let Some(mistaken) = queries::latest_of(&unit, id).await?
        && let Some(mut request) = queries::lock_request_fulfilled_by(&unit, &mistaken).await?
    {
        request.apply(|request| request.undo_fulfilment(holder))?;
        unit.save(&mut request).await?;
    }
    save_and_settle(unit, asset, holder).await
}

/// Take a mistaken return back: whoever held the asset last still has it
///
/// It also works for a leaver, whose clearance it takes back.
#[utoipa::path(
    post,
    path = "/api/assets/{id}/undo-return",
    responses((status = 200, body = api::Asset))
)]
async fn undo_return(PathId(id): PathId<Asset>, Command(unit, _): Command) -> Answer {
    // The holder is known only after the asset is locked, which is against the lock order.
    lock_inventory_exclusively(&unit).await?;
    let mut asset = unit.lock::<Asset>(id).await?;
    Error::require(asset.status, &[AssetStatus::Available], "undo a return")?;

    let returned = rules::require_returned(queries::latest_of(&unit, id).await?)?;
    let mut holder = unit.lock::<Holder>(returned.employee_id).await?;

    let period = returned.period(|instant| unit.date_at(instant));
    rules::undo_return(&mut asset, &mut holder, period, unit.today())?;
    save_and_settle(unit, asset, Some(holder)).await
}

/// Report an asset as lost or damaged; this ends its custody
#[utoipa::path(
    post,
    path = "/api/assets/{id}/report",
    request_body = LossReport,
    responses((status = 200, body = api::Asset))
)]
async fn report(PathId(id): PathId<Asset>, Command(unit, body): Command<LossReport>) -> Answer {
    let condition = match body.condition {
        api::LossCondition::Lost => LossCondition::Lost,
        api::LossCondition::Damaged => LossCondition::Damaged,
    };
    change_status(unit, id, body.note, |asset| asset.report(condition)).await
}

/// Make an asset Unavailable: in repair, being set up, or installed somewhere
#[utoipa::path(
    post,
    path = "/api/assets/{id}/withhold",
    request_body = Option<Withholding>,
    responses((status = 200, body = api::Asset))
)]
async fn withhold(PathId(id): PathId<Asset>, Command(unit, body): Command<Withholding>) -> Answer {
    change_status(unit, id, body.note, Asset::withhold).await
}

/// Make a found, mended, withheld or retired asset Available
#[utoipa::path(
    post,
    path = "/api/assets/{id}/restore",
    responses((status = 200, body = api::Asset))
)]
async fn restore(PathId(id): PathId<Asset>, Command(unit, _): Command) -> Answer {
    change_status(unit, id, None, Asset::restore).await
}

/// Take an asset out of the stock
#[utoipa::path(
    post,
    path = "/api/assets/{id}/retire",
    request_body = Option<Retirement>,
    responses((status = 200, body = api::Asset))
)]
async fn retire(PathId(id): PathId<Asset>, Command(unit, body): Command<Retirement>) -> Answer {
    let is_kept = body.kept_by_holder.unwrap_or_default();
    change_status(unit, id, body.reason, |asset| asset.retire(is_kept)).await
}

/// Void a record that should never have existed
///
/// It leaves every list and report, and its tag is free. This cannot be undone. It is refused while someone holds the asset.
#[utoipa::path(
    post,
    path = "/api/assets/{id}/void",
    request_body = Voiding,
    responses((status = 200, body = api::Asset))
)]
async fn void(PathId(id): PathId<Asset>, Command(unit, body): Command<Voiding>) -> Answer {
    lock_inventory_shared(&unit).await?;
    let AssetWithHolder { mut asset, holder } = lock_with_holder(&unit, id).await?;

    Asset::void(&mut asset)?;
    asset.note(Some(body.reason));
    save_and_settle(unit, asset, holder).await
}

/// Locks an asset, runs a rule on it, adds the note to its history, and answers.
async fn change_status(
    unit: Unit,
    id: AssetId,
    note: Option<Note>,
    rule: impl FnOnce(&mut Asset) -> Result<AssetChange>,
) -> Answer {
    lock_inventory_shared(&unit).await?;
    let AssetWithHolder { mut asset, holder } = lock_with_holder(&unit, id).await?;

    rules::require_note_allowed(note.as_ref(), holder.as_deref())?;
    asset.apply(rule)?;
    asset.note(note);
    save_and_settle(unit, asset, holder).await
}

/// Saves the asset, settles the clearance of whoever answered for it, and answers.
async fn save_and_settle(
    unit: Unit,
    mut asset: Tracked<Asset>,
    holder: Option<Tracked<Holder>>,
) -> Answer {
    unit.save(&mut asset).await?;
    if let Some(mut holder) = holder {
        clearance::settle(&unit, &mut holder).await?;
    }
    unit.updated(asset).await
}
