//! People: finding them, their page, and each step of an employment.

mod details;
mod employment;
pub mod held_hires;
mod history;
mod leaves;
mod list;
mod parts;
mod person;
mod planning;
mod plans;
mod termination;

use axum::{Router, routing::get};

pub use self::{
    list::FILTERS,
    plans::{describe_plan, failed_plan_actions},
};
use crate::form::form_route;

pub fn routes() -> Router {
    Router::new()
        .route("/people", get(list::page))
        .route("/people/new", form_route(details::create))
        .route("/people/plans", get(plans::list))
        .route("/people/plans/{id}/{step}", form_route(plans::close))
        .route("/people/held-hires", get(held_hires::list))
        .route(
            "/people/held-hires/{id}/{step}",
            form_route(held_hires::settle),
        )
        .route("/people/{id}", get(person::page))
        .route("/people/{id}/edit", form_route(details::edit))
        .route("/people/{id}/plan", form_route(plans::change))
        .route("/people/{id}/start-leave", form_route(leaves::start))
        .route("/people/{id}/end-leave", form_route(leaves::end))
        .route("/people/{id}/terminate", form_route(termination::terminate))
        .route("/people/{id}/void", form_route(termination::void))
        .route("/people/{id}/{step}", form_route(employment::perform))
}
