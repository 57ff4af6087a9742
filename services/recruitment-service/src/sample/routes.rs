//! The route that removes the sample data.

use serde_json::json;
use service_host::{Answer, Command, Routes};
use utoipa_axum::routes;

use super::queries::remove_sample_data;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(remove))
}

/// Delete this service's part of the sample data
///
/// It needs the header `X-Sample-Data: true`, and cannot delete any other record.
#[utoipa::path(delete, path = "/api/sample-data", responses((status = 200, body = Object)))]
async fn remove(Command(unit, _): Command) -> Answer {
    remove_sample_data(&unit).await?;
    unit.report(&json!({})).await
}
