//! Liveness, readiness and metrics. They need no token.

use std::time::Duration;

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use serde::Serialize;
use unit_of_work::Error;
use utoipa::ToSchema;
use utoipa_axum::routes;
use web::Problem;

use crate::state::{Operations, Routes};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(live)).routes(routes!(ready)).routes(routes!(metrics))
}

/// Answers until the service has started: it is alive, and every other request is told what it waits for.
pub fn while_starting(waiting_for: &str) -> Router {
    let detail = format!("the service is starting: {waiting_for}");
    let not_yet = Problem::new(StatusCode::SERVICE_UNAVAILABLE, "database_unavailable", detail);
    Router::new().route("/health/live", get(live)).fallback(async move || not_yet)
}

#[derive(Serialize, ToSchema)]
struct Health {
    #[schema(example = "ok")]
    status: &'static str,
}

/// Whether the process runs
#[utoipa::path(get, path = "/health/live", responses((status = 200, body = Health)))]
async fn live() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether the database answers
///
/// A broker outage does not make a service unready: it still takes writes.
#[utoipa::path(get, path = "/health/ready", responses((status = 200, body = Health)))]
async fn ready(State(operations): State<Operations>) -> Result<Json<Health>, Problem> {
    let answer = tokio::time::timeout(PROBE_TIMEOUT, operations.probe.ping()).await;
    answer.map_err(|elapsed| Error::Unavailable(elapsed.into()))?.map_err(|error| Error::Unavailable(error.into()))?;
    Ok(live().await)
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String, example = "outbox_awaiting_receipt 0")))]
async fn metrics(State(operations): State<Operations>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], operations.monitor.render().await)
}
