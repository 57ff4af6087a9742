//! Removing the sample data.

use serde_json::json;
use service_host::{Answer, Command, Routes};
use unit_of_work::tenant_sql;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(remove))
}

/// Delete this service's part of the sample data
///
/// It needs the header `X-Sample-Data: true`, and cannot delete any other record.
#[utoipa::path(delete, path = "/api/sample-data", responses((status = 200, body = Object)))]
async fn remove(Command(unit, _): Command) -> Answer {
    let records = tenant_sql!(
        "WITH holders AS (DELETE FROM holders WHERE tenant_id = $1),
              assets AS (DELETE FROM assets WHERE tenant_id = $1),
              asset_requests AS (DELETE FROM asset_requests WHERE tenant_id = $1),
              starter_kits AS (DELETE FROM starter_kits WHERE tenant_id = $1),
              unlisted_holders AS (DELETE FROM unlisted_holders WHERE tenant_id = $1)
         SELECT"
    );
    unit.remove_sample_data(records).await?;
    unit.report(&json!({})).await
}
