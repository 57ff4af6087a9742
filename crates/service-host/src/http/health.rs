//! Liveness, readiness and metrics. They need no token.

use std::time::Duration;

use axum::{Json, extract::State, http::header, response::IntoResponse};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{App, Error, Problem, Routes};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(live)).routes(routes!(ready)).routes(routes!(metrics))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Health {
    #[schema(example = "ok")]
    status: &'static str,
}

/// Whether the process runs
#[utoipa::path(get, path = "/health/live", responses((status = 200, body = Health)))]
pub(super) async fn live() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether the database answers
///
/// A broker outage does not make a service unready: it still takes writes.
#[utoipa::path(get, path = "/health/ready", responses((status = 200, body = Health)))]
async fn ready(State(app): State<App>) -> Result<Json<Health>, Problem> {
    let answer = tokio::time::timeout(PROBE_TIMEOUT, app.probe.ping()).await;
    answer.map_err(|elapsed| Error::Unavailable(elapsed.into()))?.map_err(|error| Error::Unavailable(error.into()))?;
    Ok(live().await)
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String, example = "outbox_awaiting_receipt 0")))]
async fn metrics(State(app): State<App>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], app.monitor.render(&app).await)
}
