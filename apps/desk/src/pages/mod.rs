//! The pages, by section.

mod equipment;
mod hiring;
mod import;
mod org;
mod people;
mod privacy;
mod reports;
mod sample;
pub mod sign_in;
mod today;
mod webhooks;

use axum::{Router, routing::get};

use crate::form::people::{SUGGESTIONS_PATH, suggest};

/// The pages that need a session.
pub fn routes() -> Router {
    Router::new()
        .route("/", get(today::page))
        .route("/org", get(org::page))
        .route("/reports", get(reports::page))
        .route(SUGGESTIONS_PATH, get(suggest))
        .merge(people::routes())
        .merge(hiring::routes())
        .merge(equipment::routes())
        .merge(import::routes())
        .merge(privacy::routes())
        .merge(sample::routes())
        .merge(webhooks::routes())
}
