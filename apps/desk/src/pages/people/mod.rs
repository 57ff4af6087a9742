//! People: finding them, their page, and each step of an employment.

mod details;
mod employment;
mod ending;
pub mod held_hires;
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

const TABS: [(&str, &str); 3] = [
    ("/people", "Everyone"),
    ("/people/plans", "Plans"),
    ("/people/held-hires", "Held hires"),
];

pub fn routes() -> Router {
    Router::new()
        .route("/people", get(list::page))
        .route("/people/new", form(details::create))
        .route("/people/plans", get(plans::list))
        .route("/people/plans/{id}/{step}", form(plans::close))
        .route("/people/held-hires", get(held_hires::list))
        .route("/people/held-hires/{id}/{step}", form(held_hires::settle))
        .route("/people/{id}", get(person::page))
        .route("/people/{id}/edit", form(details::edit))
        .route("/people/{id}/plan", form(plans::change))
        .route("/people/{id}/start-leave", form(leaves::start))
        .route("/people/{id}/end-leave", form(leaves::end))
        .route("/people/{id}/terminate", form(ending::terminate))
        .route("/people/{id}/void", form(ending::void))
        .route("/people/{id}/{step}", form(employment::step))
}
