//! Hiring: openings, candidates, and each application's way to a hire.

mod application;
mod board;
mod candidates;
mod details;
mod hire;
mod interviews;
mod openings;
mod parts;
mod stages;

use axum::{Router, routing::get};

pub use self::interviews::{interviewees, verdict_url};
use crate::form::form_route;

pub fn routes() -> Router {
    Router::new()
        .route("/hiring", get(board::page))
        .route("/hiring/apply", form_route(candidates::apply))
        .route("/hiring/openings", get(openings::list))
        .route("/hiring/openings/new", form_route(openings::create))
        .route("/hiring/openings/{id}", get(openings::page))
        .route(
            "/hiring/openings/{id}/{step}",
            form_route(openings::perform),
        )
        .route("/hiring/candidates", get(candidates::list))
        .route("/hiring/candidates/{id}", get(candidates::page))
        .route("/hiring/candidates/{id}/edit", form_route(candidates::edit))
        .route("/hiring/interviews", get(interviews::list))
        .route("/hiring/applications", get(board::list))
        .route("/hiring/applications/{id}", get(application::page))
        .route("/hiring/applications/{id}/hire", form_route(hire::hire))
        .route(
            "/hiring/applications/{id}/interviews",
            form_route(interviews::book),
        )
        .route(
            "/hiring/applications/{id}/interviews/{interview}/{step}",
            form_route(interviews::perform),
        )
        .route(
            "/hiring/applications/{id}/{step}",
            form_route(stages::perform),
        )
}
