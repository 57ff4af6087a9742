//! The HTTP side: the router, and the conventions that every route shares.

pub mod command;
mod health;
pub mod idempotency;
pub mod input;
mod linger;
mod middleware;
pub mod paging;
pub mod problem;
pub mod reader;
pub mod reply;

use axum::{
    Router,
    http::StatusCode,
    middleware::{from_fn, from_fn_with_state, map_request},
    response::IntoResponse,
    routing::get,
};
use tower_http::catch_panic::CatchPanicLayer;

pub(crate) use self::middleware::RequestContext;
use crate::{App, Error, Problem, Routes, Service, console, diagnostics, docs};

/// Every route that the OpenAPI document describes.
pub(crate) fn described_routes(service: &Service) -> Routes {
    (service.routes)().merge(diagnostics::routes()).merge(health::routes())
}

pub(crate) fn router(service: &Service, app: App) -> Router {
    let (routes, _) = described_routes(service).split_for_parts();
    let not_allowed = Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "see the Allow header");
    routes
        .route_layer(from_fn_with_state(app.clone(), diagnostics::repair_once))
        .route_layer(from_fn_with_state(app.clone(), diagnostics::forward_to_peer))
        .route_layer(from_fn_with_state(app.clone(), middleware::authenticate))
        .merge(docs::routes(service))
        .merge(console::routes())
        .fallback(async || Problem::from(Error::NotFound("route; /docs lists them")))
        .method_not_allowed_fallback(async move || not_allowed)
        .layer(CatchPanicLayer::custom(|_| Problem::from(Error::Internal("a route panicked".into())).into_response()))
        .layer(from_fn(middleware::observe))
        .layer(map_request(linger::linger))
        .with_state(app)
}

/// Answers while the service waits for its database, so that it is seen as alive but not ready.
pub(crate) fn while_starting() -> Router {
    let unavailable = async || Problem::from(Error::Unavailable("starting".into()));
    Router::new().route("/health/live", get(health::live)).fallback(unavailable)
}
