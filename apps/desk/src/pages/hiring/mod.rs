//! Hiring: openings, candidates, and each application's way to a hire.

mod application;
mod board;
mod candidates;
mod hire;
mod interviews;
mod openings;
mod stages;

use axum::{Router, routing::get};
use client::records::{Application, Candidate, Opening};
use maud::{Markup, html};
use uuid::Uuid;

use super::form;
use crate::{
    api::Got,
    entry::{Entry, link},
    lookup::Named,
    rights::Right,
    view::parts::{heading, tabs},
    visit::Visit,
};

pub fn routes() -> Router {
    Router::new()
        .route("/hiring", get(board::page))
        .route("/hiring/apply", form(candidates::apply))
        .route("/hiring/openings", get(openings::list))
        .route("/hiring/openings/new", form(openings::create))
        .route("/hiring/openings/{id}", get(openings::page))
        .route("/hiring/openings/{id}/{step}", form(openings::step))
        .route("/hiring/candidates", get(candidates::list))
        .route("/hiring/candidates/{id}", get(candidates::page))
        .route("/hiring/candidates/{id}/edit", form(candidates::edit))
        .route("/hiring/interviews", get(interviews::list))
        .route("/hiring/applications", get(board::list))
        .route("/hiring/applications/{id}", get(application::page))
        .route("/hiring/applications/{id}/hire", form(hire::hire))
        .route(
            "/hiring/applications/{id}/interviews",
            form(interviews::book),
        )
        .route(
            "/hiring/applications/{id}/interviews/{interview}/{step}",
            form(interviews::step),
        )
        .route("/hiring/applications/{id}/{step}", form(stages::step))
}

fn top(entry: &Entry) -> Markup {
    let actions = html! {
        a.button href="/hiring/openings/new" { "Add an opening" }
        a.button.primary href=(link("/hiring/apply", &entry.passed_on(&["openingId"]))) { "Add a candidate" }
    };
    let pages = [
        ("/hiring", "Board"),
        ("/hiring/openings", "Openings"),
        ("/hiring/applications", "Applications"),
        ("/hiring/candidates", "Candidates"),
        ("/hiring/interviews", "Interviews"),
    ];
    html! { (heading("Hiring", "", actions)) (tabs(entry, &pages)) }
}

/// An application, with who applies for what.
struct Case {
    application: Application,
    candidate: Candidate,
    opening: Opening,
    /// In the API, and in the desk.
    path: String,
    page: String,
}

impl Case {
    async fn fetch(visit: &Visit, id: Uuid) -> Got<Self> {
        visit.require(Right::Recruit)?;
        let api = visit.recruitment();
        let path = format!("applications/{id}");
        let application: Application = api.get(&path).await?;
        let candidate = format!("candidates/{}", application.candidate_id);
        let opening = format!("openings/{}", application.opening_id);
        let (candidate, opening) = tokio::try_join!(api.get(&candidate), api.get(&opening))?;
        Ok(Self {
            application,
            candidate,
            opening,
            page: format!("/hiring/{path}"),
            path,
        })
    }

    fn name(&self) -> String {
        self.candidate.name()
    }
}
