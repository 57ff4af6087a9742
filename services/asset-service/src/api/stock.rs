//! The report of what is in stock.

use axum::Json;
use sea_orm::FromQueryResult;
use serde::Serialize;
use service_host::{Empty, Problem, Query, Reader, Routes};
use unit_of_work::{TenantScope, tenant_sql};
use utoipa::ToSchema;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(stock))
}

#[derive(Serialize, ToSchema)]
struct StockReport {
    /// The 100 largest categories, largest first.
    items: Vec<CategoryStock>,
}

#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CategoryStock {
    #[schema(example = "Laptop")]
    category: String,
    available: i64,
    assigned: i64,
    /// Unavailable, Damaged or Lost.
    out_of_use: i64,
    /// Pending requests.
    requested: i64,
}

/// Count each category's assets that are not retired, and its pending requests
#[utoipa::path(get, path = "/api/reports/stock", responses((status = 200, body = StockReport)))]
async fn stock(reader: Reader, _: Query<Empty>) -> Result<Json<StockReport>, Problem> {
    let sql = tenant_sql!(
        "SELECT min(category) AS category, count(*) FILTER (WHERE status = 'Available') AS available,
                count(*) FILTER (WHERE status = 'Assigned') AS assigned, count(*) FILTER (WHERE status = 'Pending') AS requested,
                count(*) FILTER (WHERE status IN ('Unavailable', 'Damaged', 'Lost')) AS out_of_use
         FROM (SELECT category, status FROM assets WHERE tenant_id = $1 AND status <> 'Retired'
               UNION ALL SELECT category, status FROM asset_requests WHERE tenant_id = $1 AND status = 'Pending') counted
         GROUP BY lower_case(without_joiners(category)) ORDER BY count(*) DESC, 1 LIMIT 100"
    );
    Ok(Json(StockReport {
        items: reader.query(sql, []).await?,
    }))
}
