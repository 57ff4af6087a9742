//! Who has held an asset, what a person has held, and correcting the days of a custody.

use api_types::assets::{self as api, Custody, CustodyCorrection, HeldAsset, HoldingFilter};
use serde_json::json;
use service_host::{Answer, Command, Empty, Listing, Page, PathId, Problem, Reader, Routes};
use unit_of_work::{Error, TenantScope};
use utoipa_axum::routes;

use crate::{
    custody::{
        history::{custodies_of, holdings_of},
        model::Period,
        queries,
        rules::{require_end, require_start},
    },
    holders::model::EmployeeId,
    inventory::{
        model::Asset, queries::locks::lock_inventory_shared, rules::lifecycle::AssetChange,
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(history))
        .routes(routes!(holdings))
        .routes(routes!(correct))
}

/// List who has held an asset, oldest first
#[utoipa::path(
    get,
    path = "/api/assets/{id}/history",
    responses((status = 200, body = Page<Custody>))
)]
async fn history(
    reader: Reader,
    PathId(id): PathId<Asset>,
    listing: Listing<Empty>,
) -> Result<Page<Custody>, Problem> {
    reader.get::<Asset>(id).await?;
    let custodies = custodies_of(&reader, id).await?;
    listing.page_of(custodies, |custody| custody.version)
}

/// List what an employee holds or has held, each with their custody of it
#[utoipa::path(
    get,
    path = "/api/holdings",
    params(HoldingFilter),
    responses((status = 200, body = Page<HeldAsset>))
)]
async fn holdings(
    reader: Reader,
    listing: Listing<HoldingFilter>,
) -> Result<Page<HeldAsset>, Problem> {
    let mut assets = Vec::new();
    if let Some(id) = listing.filter.employee_id.map(EmployeeId::from_uuid) {
        let releases = queries::releases_of(&reader, id).await?;
        for holding in holdings_of(&reader, id, &releases).await? {
            // An asset that they were given only by mistake has no custody of theirs.
            if !holding.is_voided && !holding.asset.custody.is_empty() {
                assets.push(holding.asset);
            }
        }
    }
    listing.page_of(assets, |asset| asset.id)
}

/// Correct the day on which a custody began or ended
#[utoipa::path(
    post,
    path = "/api/assets/{id}/correct-custody",
    request_body = CustodyCorrection,
    responses((status = 200, body = api::Asset))
)]
async fn correct(
    PathId(id): PathId<Asset>,
    Command(unit, body): Command<CustodyCorrection>,
) -> Answer {
    lock_inventory_shared(&unit).await?;
    let mut asset = unit.lock::<Asset>(id).await?;
    asset.require_not_voided()?;

    let custodies = queries::all_of(&unit, id).await?;
    let index = custodies
        .iter()
        .position(|custody| custody.began_version == body.custody_version)
        .ok_or_else(no_such_custody)?;
    let periods: Vec<Period> = custodies
        .iter()
        .map(|custody| custody.period(|instant| unit.date_at(instant)))
        .collect();

    let stored = periods[index];
    let corrected = Period {
        employee_id: stored.employee_id,
        began_on: body.assigned_on.map_or(stored.began_on, Into::into),
        ended_on: body.ended_on.map(Into::into).or(stored.ended_on),
    };
    if corrected == stored {
        return unit.updated(asset).await;
    }
    asset.restate(AssetChange::CustodyCorrected, None)?;

    // Only a day that changes is checked against the neighbouring custody, so that stored overlaps
    // can be mended one at a time.
    let began_on = corrected.began_on;
    if began_on != stored.began_on {
        require_start(began_on, periods[..index].last(), unit.today())?;
        queries::move_entry(&unit, id, custodies[index].began_version, began_on).await?;
        asset.add_detail("assignedOn", json!(stored.began_on), json!(began_on));
    }

    if let Some(ended_on) = corrected.ended_on {
        let ended_version = custodies[index].ended_version.ok_or_else(still_held)?;
        if corrected.ended_on == stored.ended_on {
            require_end("endedOn", ended_on, Some(began_on), None, unit.today())?;
        } else {
            let next = periods.get(index + 1);
            require_end("endedOn", ended_on, Some(began_on), next, unit.today())?;
            queries::move_entry(&unit, id, ended_version, ended_on).await?;
            asset.add_detail("endedOn", json!(stored.ended_on), json!(ended_on));
        }
    }
    unit.updated(asset).await
}

fn no_such_custody() -> Error {
    Error::invalid(
        "custodyVersion",
        "is that of no custody in the asset's history",
    )
}

fn still_held() -> Error {
    Error::invalid(
        "endedOn",
        "is for a custody that has ended; return the asset with returnedOn",
    )
}
