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
        "WITH openings AS (DELETE FROM openings WHERE tenant_id = $1),
              candidates AS (DELETE FROM candidates WHERE tenant_id = $1),
              applications AS (DELETE FROM applications WHERE tenant_id = $1),
              employments AS (DELETE FROM employments WHERE tenant_id = $1),
              employee_erasures AS (DELETE FROM employee_erasures WHERE tenant_id = $1)
         SELECT"
    );
    unit.remove_sample_data(records).await?;
    unit.report(&json!({})).await
}
