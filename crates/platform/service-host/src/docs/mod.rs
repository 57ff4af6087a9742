//! The API's and the events' descriptions, and the page that shows the first.

mod asyncapi;
mod examples;
mod openapi;

use axum::{Router, body::Bytes, http::header, routing::get};
use serde_json::Value;
use utoipa::openapi::OpenApi;
use utoipa_swagger_ui::{Config, SwaggerUi};
use web::App;

use crate::service::Service;

pub(crate) fn routes(
    service: &Service,
    described: &OpenApi,
    add_channels: fn(&mut Value),
) -> Router<App> {
    let mut events = asyncapi::document(service);
    add_channels(&mut events);
    let serve = |document: Value| {
        let body = Bytes::from(document.to_string());
        get(async move || ([(header::CONTENT_TYPE, "application/json")], body))
    };
    Router::new()
        .route(
            "/openapi.json",
            serve(openapi::document(service, described)),
        )
        .route("/asyncapi.json", serve(events))
        .merge(
            SwaggerUi::new("/docs").config(
                Config::from("/openapi.json")
                    .validator_url("none")
                    .use_base_layout(),
            ),
        )
}
