//! The pieces that several pages about hiring show.

use api_types::recruitment::{ApplicationStatus, Candidate};
use maud::{Markup, html};

use crate::{
    input::{RequestInput, link},
    view::parts::{heading, joined, tabs},
};

const TABS: [(&str, &str); 5] = [
    ("/hiring", "Board"),
    ("/hiring/openings", "Openings"),
    ("/hiring/applications", "Applications"),
    ("/hiring/candidates", "Candidates"),
    ("/hiring/interviews", "Interviews"),
];

/// The statuses of an application that has not ended, in the order in which it passes them.
pub const LIVE_STATUSES: [ApplicationStatus; 5] = [
    ApplicationStatus::Applied,
    ApplicationStatus::Screening,
    ApplicationStatus::Interviewing,
    ApplicationStatus::Offered,
    ApplicationStatus::OfferAccepted,
];

/// The heading and the tabs of the section's lists.
pub fn section_header(input: &RequestInput) -> Markup {
    let apply_url = link("/hiring/apply", &input.params_as_query(&["openingId"]));
    let actions = html! {
        a.button href="/hiring/openings/new" { "Add an opening" }
        a.button.primary href=(apply_url) { "Add a candidate" }
    };
    html! {
        (heading("Hiring", "", actions))
        (tabs(input, &TABS))
    }
}

/// A candidate's email and phone number. An erased candidate's email is only a placeholder.
pub fn contact(candidate: &Candidate) -> String {
    let email = (!candidate.erased).then(|| candidate.email.clone());
    joined([&email, &candidate.phone])
}
