//! Liveness, readiness and metrics. They need no token.

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use web::Problem;

use crate::{
    state::{Operations, Routes},
    writable::{Unwritable, check_writable},
};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(live))
        .routes(routes!(ready))
        .routes(routes!(metrics))
}

/// Answers until the service has started: it is alive, and every other request is told what it
/// waits for.
pub fn while_starting(waiting_for: &str) -> Router {
    let detail = format!("the service is starting: {waiting_for}");
    let not_yet = Problem::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "database_unavailable",
        detail,
    );
    Router::new()
        .route("/health/live", get(live))
        .fallback(async move || not_yet)
}

impl Operations {
    async fn can_write(&self) -> Result<(), Unwritable> {
        check_writable(&self.probe).await?;
        if self.monitor.is_storage_full() {
            return Err(Unwritable::Refuses(
                "cannot store data: its disk is full or failing".into(),
            ));
        }
        Ok(())
    }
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

/// Whether this replica can write to its database
///
/// A broker outage does not make a service unready: it still takes writes.
#[utoipa::path(get, path = "/health/ready", responses((status = 200, body = Health)))]
async fn ready(State(operations): State<Operations>) -> Result<Json<Health>, Problem> {
    let not_ready = |reason| {
        Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "database_unavailable",
            format!("this replica cannot write: {reason}"),
        )
    };
    operations.can_write().await.map_err(not_ready)?;
    Ok(live().await)
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String, example = "outbox_awaiting_receipt 0")))]
async fn metrics(State(operations): State<Operations>) -> impl IntoResponse {
    let is_up = async { operations.can_write().await.is_ok() };
    (
        [(
            header::CONTENT_TYPE,
            "text/plain; version=0.0.4; charset=utf-8",
        )],
        operations.monitor.render(is_up).await,
    )
}
