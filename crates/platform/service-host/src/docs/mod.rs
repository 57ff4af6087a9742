//! `/openapi.json`, `/asyncapi.json`, and the page `/docs`, which shows the first.

mod asyncapi;
mod components;
mod examples;
mod info;
mod openapi;

use axum::{
    Router,
    body::Bytes,
    http::header,
    routing::{MethodRouter, get},
};
use serde_json::Value;
use utoipa::openapi::OpenApi;
use utoipa_swagger_ui::{Config, SwaggerUi};
use web::App;

use crate::service::Service;

/// `described` is what the routes say about themselves.
pub(crate) fn routes(
    service: &Service,
    described: &OpenApi,
    describe_channels: fn(&mut Value),
) -> Router<App> {
    let api = openapi::document(service, described);
    let mut events = asyncapi::document(service);
    describe_channels(&mut events);

    let page = Config::from("/openapi.json")
        .validator_url("none")
        .use_base_layout();
    Router::new()
        .route("/openapi.json", serve_json(&api))
        .route("/asyncapi.json", serve_json(&events))
        .merge(SwaggerUi::new("/docs").config(page))
}

fn serve_json(document: &Value) -> MethodRouter<App> {
    let body = Bytes::from(document.to_string());
    get(async move || ([(header::CONTENT_TYPE, "application/json")], body))
}
