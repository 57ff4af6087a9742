//! Equipment: the stock, the requests, and who holds what.

mod actions;
mod asset;
mod checkout;
mod details;
mod duplicates;
mod parts;
mod requests;
mod stock;

use axum::{Router, routing::get};

pub use self::{
    parts::{due_date, hand_over_link, owed_assets, upcoming_start},
    stock::FILTERS,
};
use crate::form::form_route;

pub fn routes() -> Router {
    Router::new()
        .route("/equipment", get(stock::page))
        .route("/equipment/owed", get(stock::owed_by_leavers))
        .route("/equipment/new", form_route(details::create))
        .route("/equipment/check-out", form_route(checkout::check_out))
        .route("/equipment/check-in", form_route(checkout::check_in))
        .route("/equipment/kit", form_route(requests::starter_kit))
        .route("/equipment/requests", get(requests::queue))
        .route("/equipment/requests/new", form_route(requests::create))
        .route(
            "/equipment/requests/{id}/reject",
            form_route(requests::reject),
        )
        .route(
            "/equipment/requests/{id}/reopen",
            form_route(requests::reopen),
        )
        .route("/equipment/{id}", get(asset::page))
        .route("/equipment/{id}/edit", form_route(details::edit))
        .route(
            "/equipment/{id}/custody/{version}",
            form_route(actions::correct_custody),
        )
        .route("/equipment/{id}/{step}", form_route(actions::perform))
}
