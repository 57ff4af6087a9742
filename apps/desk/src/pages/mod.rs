//! The pages, by section.

mod equipment;
mod hiring;
mod import;
mod org;
mod people;
mod privacy;
mod reports;
mod sample;
mod today;
mod webhooks;

use axum::{
    Router,
    handler::Handler,
    routing::{MethodRouter, get},
};

use crate::form::people::{SUGGESTIONS, suggest};

/// One handler shows a form and takes it.
fn form<H: Handler<T, ()>, T: 'static>(handler: H) -> MethodRouter {
    get(handler.clone()).post(handler)
}

pub fn routes() -> Router {
    Router::new()
        .route("/", get(today::page))
        .route("/org", get(org::page))
        .route("/reports", get(reports::page))
        .route(SUGGESTIONS, get(suggest))
        .merge(people::routes())
        .merge(hiring::routes())
        .merge(equipment::routes())
        .merge(import::routes())
        .merge(privacy::routes())
        .merge(sample::routes())
        .merge(webhooks::routes())
}
