//! Webhooks: the endpoints, and what became of their deliveries.

mod endpoints;
mod forms;

use axum::{Router, routing::get};

use crate::form::form_route;

pub fn routes() -> Router {
    Router::new()
        .route("/webhooks", get(endpoints::list))
        .route("/webhooks/new", form_route(forms::create))
        .route("/webhooks/{id}", get(endpoints::page))
        .route("/webhooks/{id}/{step}", form_route(forms::perform))
}
