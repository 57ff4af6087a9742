//! Equipment: the stock, the requests, and who holds what.

mod asset;
mod counter;
mod details;
mod duplicates;
mod requests;
mod steps;
mod stock;

use axum::{Router, routing::get};
use client::records::{Asset, AssetRequest};
use maud::{Markup, html};

pub use self::stock::FILTERS;
use super::form;
use crate::{
    entry::Entry,
    rights::Right,
    view::{
        parts::{badge, heading, tabs},
        words,
    },
    visit::Visit,
};

pub fn routes() -> Router {
    Router::new()
        .route("/equipment", get(stock::page))
        .route("/equipment/owed", get(stock::owed_by_leavers))
        .route("/equipment/new", form(details::create))
        .route("/equipment/check-out", form(counter::check_out))
        .route("/equipment/check-in", form(counter::check_in))
        .route("/equipment/kit", form(requests::starter_kit))
        .route("/equipment/requests", get(requests::queue))
        .route("/equipment/requests/new", form(requests::raise))
        .route("/equipment/requests/{id}/reject", form(requests::reject))
        .route("/equipment/requests/{id}/reopen", form(requests::reopen))
        .route("/equipment/{id}", get(asset::page))
        .route("/equipment/{id}/edit", form(details::edit))
        .route(
            "/equipment/{id}/custody/{version}",
            form(steps::correct_custody),
        )
        .route("/equipment/{id}/{step}", form(steps::step))
}

fn top(visit: &Visit, entry: &Entry, own_actions: Markup) -> Markup {
    let actions = html! {
        (own_actions)
        @if visit.may(Right::ChangeEquipment) {
            a.button href="/equipment/check-in" { "Check in" }
            a.button.primary href="/equipment/check-out" { "Check out" }
        }
    };
    html! {
        (heading("Equipment", "", actions))
        (tabs(entry, &[("/equipment", "Stock"), ("/equipment/requests", "Requests"), ("/equipment/owed", "Owed by leavers")]))
    }
}

pub fn due(visit: &Visit, asset: &Asset) -> Markup {
    html! {
        @if let Some(day) = asset.due_on { "due " (words::day(day)) @if day < visit.today() { " " (badge("Overdue")) } }
    }
}

pub fn hand_over(visit: &Visit, request: &AssetRequest) -> Markup {
    html! {
        @if visit.may(Right::ChangeEquipment) {
            a.button.small href={ "/equipment/check-out?request=" (request.id) } { "Hand over" }
        }
    }
}

/// What one leaver owes, each thing with the way to take it back.
pub fn owed(visit: &Visit, assets: &[Asset]) -> Markup {
    html! {
        ul.owed { @for asset in assets { li {
            a href={ "/equipment/" (asset.id) } { (asset.category) " " (asset.tag) } " "
            @if asset.status == "Lost" {
                (badge("Lost"))
            } @else if visit.may(Right::ChangeEquipment) {
                a.button.small href={ "/equipment/" (asset.id) "/return" } { "Check in" }
            }
        } } }
    }
}
