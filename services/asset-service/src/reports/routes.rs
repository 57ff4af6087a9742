//! The routes under `/api/reports`.

use std::collections::HashMap;

use api_types::assets::{self as api, Outstanding, OutstandingFilter, StockReport};
use axum::Json;
use service_host::{Empty, Listing, Page, Problem, Query, Reader, Routes};
use utoipa_axum::routes;

use super::queries;
use crate::{holders::model::EmployeeId, inventory::queries::search::answered_for_by};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(stock))
        .routes(routes!(outstanding))
}

/// Count each category's assets that are not retired, and its pending requests
#[utoipa::path(get, path = "/api/reports/stock", responses((status = 200, body = StockReport)))]
async fn stock(reader: Reader, _: Query<Empty>) -> Result<Json<StockReport>, Problem> {
    let items = queries::stock(&reader).await?;
    Ok(Json(StockReport { items }))
}

/// List the leavers who still answer for equipment
#[utoipa::path(
    get,
    path = "/api/reports/outstanding",
    params(OutstandingFilter),
    responses((status = 200, body = Page<Outstanding>))
)]
async fn outstanding(
    reader: Reader,
    listing: Listing<OutstandingFilter>,
) -> Result<Page<Outstanding>, Problem> {
    let query = queries::leavers_who_owe(&reader, &listing.filter);
    let leavers = reader.page(query, &listing).await?;

    let leaver_ids: Vec<EmployeeId> = leavers.items.iter().map(|leaver| leaver.id).collect();
    let mut assets = answered_for_by(&reader, &leaver_ids).await?;
    assets.sort_by_key(|asset| asset.id);

    let mut assets_by_leaver: HashMap<EmployeeId, Vec<api::Asset>> = HashMap::new();
    for asset in assets {
        if let Some(id) = asset.answerable() {
            assets_by_leaver.entry(id).or_default().push(asset.into());
        }
    }

    Ok(leavers.map(|leaver| Outstanding {
        employee_id: leaver.id.uuid(),
        employee_number: leaver.employee_number,
        last_day: leaver.last_day,
        assets: assets_by_leaver.remove(&leaver.id).unwrap_or_default(),
    }))
}
