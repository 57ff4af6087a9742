//! An application's page.

use client::records::{Application, HistoryEntry};
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use super::{Case, candidates::contact, hire, interviews};
use crate::{
    lookup::Named,
    outcome::{At, Outcome, screen},
    view::{
        parts::{avatar, back, badge, card, empty, fact, or_missing, step},
        timeline::{Area, Moment, timeline},
        words,
    },
    visit::Visit,
};

fn toolbar(
    Case {
        application,
        candidate,
        opening,
        page,
        ..
    }: &Case,
) -> Markup {
    let is = |statuses: &[&str]| statuses.contains(&application.status.as_str());
    let is_before_an_offer = is(&["Applied", "Screening", "Interviewing"]);
    let has_an_offer = is(&["Offered", "OfferAccepted"]);
    let makes_offers = opening.status != "Cancelled";
    let was_rescinded = application.hire.is_some() && !application.declined_by_hr;
    let link = |step: &str, name: &str, is_primary: bool| {
        html! {
            a.button.primary[is_primary] href={ (page) "/" (step) } { (name) }
        }
    };
    html! {
        .actions.toolbar {
            @if is(&["Applied"]) {
                (step(&format!("{page}/screen"), "Start screening", Some(application.version), true))
            }
            @if is_before_an_offer {
                (link("interviews", "Book an interview", is(&["Screening"])))
                @if makes_offers { (link("offer", "Make an offer", is(&["Interviewing"]))) }
            }
            @if is(&["Offered"]) {
                (step(&format!("{page}/accept-offer"), "They accept", Some(application.version), true))
                (link("decline-offer", "They decline", false))
            }
            @if is(&["OfferAccepted"]) { (link("hire", "Hire", true)) }
            @if has_an_offer && makes_offers { (link("offer", "Change the offer", false)) }
            @if is_before_an_offer || has_an_offer {
                (link("reject", "Reject", false)) (link("withdraw", "They withdraw", false))
            }
            @if is(&["Hired"]) { (link("rescind", "Rescind the hire", false)) }
            @if is(&["Rejected", "Withdrawn"]) && !was_rescinded && !candidate.erased { (link("reopen", "Reopen", false)) }
        }
    }
}

fn offer(application: &Application) -> Markup {
    let Some(offer) = &application.offer else {
        return empty("No offer has been made.");
    };
    html! {
        dl.facts {
            (fact("Start date", Some(words::day(offer.start_date))))
            (fact("Salary", offer.salary.as_ref().map(|salary| format!("{} {}", salary.amount, salary.currency))))
            (fact("Open until", offer.expires_on.map(words::day)))
        }
    }
}

pub async fn page(visit: Visit, At(id): At<Uuid>) -> Outcome {
    let case = Case::fetch(&visit, id).await?;
    let application = &case.application;
    let history = format!("{}/history", case.path);
    let (history, followed) = tokio::join!(
        visit.recruitment().all::<HistoryEntry>(&history, json!({})),
        hire::what_followed(&visit, application)
    );
    let story = |history: &Vec<HistoryEntry>| {
        timeline(
            &visit,
            history
                .iter()
                .map(|entry| Moment::of(entry, Area::Hiring, None))
                .collect(),
        )
    };
    Ok(screen(
        case.name(),
        html! {
            (back("/hiring", "Hiring"))
            .heading.profile {
                (avatar(&case.name()))
                div {
                    h1 { (case.name()) }
                    p { "For " a href=(case.opening.page()) { (case.opening.title) } " " (badge(&application.status)) }
                }
            }
            (toolbar(&case))
            .columns {
                div {
                    (followed)
                    (card("Candidate", html! { a href=(case.candidate.page()) { "Their page" } }, html! {
                        dl.facts {
                            (fact("Contact", Some(contact(&case.candidate)).filter(|contact| !contact.is_empty())))
                            (fact("Applied on", Some(words::day(visit.day_of(application.created_at_utc)))))
                            (fact("Reason", application.reason.as_ref()))
                            (fact("Hire", application.declined_by_hr.then_some("Declined by HR")))
                        }
                    }))
                    (card("Interviews", "", interviews::of(&visit, &case)))
                    (card("Offer", "", offer(application)))
                }
                (card("History", "", or_missing(&history, story)))
            }
        },
    ))
}
