//! People: finding them, their page, and each step of an employment.

mod details;
mod employment;
mod leaves;
mod list;
mod person;
mod planning;
mod plans;
mod story;

use axum::{Router, routing::get};

pub use self::{
    list::FILTERS,
    plans::{mending, plan_in_words},
};
use super::form;

const TABS: [(&str, &str); 2] = [("/people", "Everyone"), ("/people/plans", "Plans")];

pub fn routes() -> Router {
    Router::new()
        .route("/people", get(list::page))
        .route("/people/new", form(details::create))
        .route("/people/plans", get(plans::list))
        .route("/people/plans/{id}/{step}", form(plans::close))
        .route("/people/{id}", get(person::page))
        .route("/people/{id}/edit", form(details::edit))
        .route("/people/{id}/plan", form(plans::change))
        .route("/people/{id}/start-leave", form(leaves::start))
        .route("/people/{id}/end-leave", form(leaves::end))
        .route("/people/{id}/{step}", form(employment::step))
}
