//! Liveness, readiness and metrics. They need no token.

use api_types::diagnostics::Health;
use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use utoipa_axum::routes;
use web::Problem;

use crate::{
    state::{Operations, Routes},
    writable::{Unwritable, check_writable},
};

const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(live))
        .routes(routes!(ready))
        .routes(routes!(metrics))
}

/// The routes of a service that has not started yet. It is alive, and every other request is told
/// what it waits for.
pub fn while_starting(waiting_for: &str) -> Router {
    let problem = unavailable(format!("the service is starting: {waiting_for}"));
    Router::new()
        .route("/health/live", get(live))
        .fallback(async move || problem)
}

fn unavailable(detail: String) -> Problem {
    Problem::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "database_unavailable",
        detail,
    )
}

async fn check_ready(operations: &Operations) -> Result<(), Unwritable> {
    check_writable(&operations.probe).await?;
    if operations.monitor.is_storage_full() {
        let obstacle = "cannot store data: its disk is full or failing";
        return Err(Unwritable::Refused(obstacle.into()));
    }
    Ok(())
}

/// Whether the process runs
#[utoipa::path(get, path = "/health/live", responses((status = 200, body = Health)))]
async fn live() -> Json<Health> {
    Json(Health {
        status: "ok".into(),
    })
}

/// Whether this replica can write to its database
///
/// A broker outage does not make a service unready: it still takes writes.
#[utoipa::path(get, path = "/health/ready", responses((status = 200, body = Health)))]
async fn ready(State(operations): State<Operations>) -> Result<Json<Health>, Problem> {
    match check_ready(&operations).await {
        Ok(()) => Ok(live().await),
        Err(reason) => Err(unavailable(format!("this replica cannot write: {reason}"))),
    }
}

/// Prometheus metrics
#[utoipa::path(
    get,
    path = "/metrics",
    responses((status = 200, body = String, example = "outbox_awaiting_receipt 0"))
)]
async fn metrics(State(operations): State<Operations>) -> impl IntoResponse {
    let is_up = async { check_ready(&operations).await.is_ok() };
    let text = operations.monitor.render(is_up).await;
    ([(header::CONTENT_TYPE, PROMETHEUS_TEXT)], text)
}
