//! An application's page.

use api_types::{
    common::HistoryEntry,
    recruitment::{Application, ApplicationStatus, OpeningStatus},
};
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use super::{details::ApplicationDetails, hire, interviews, parts::contact};
use crate::{
    context::RequestContext,
    input::PathParams,
    lookup::Named,
    response::{PageResult, render},
    view::{
        parts::{PostButton, avatar, back, badge, card, definition, empty, or_missing},
        timeline::{Area, history_timeline},
    },
    words,
};

/// The buttons for the application's status. The one for the usual next step is the primary one.
fn toolbar(details: &ApplicationDetails) -> Markup {
    use ApplicationStatus::{
        Applied, Hired, Interviewing, OfferAccepted, Offered, Rejected, Screening, Withdrawn,
    };

    let application = &details.application;
    let page_url = &details.page_url;
    let status = application.status;
    let is_before_an_offer = matches!(status, Applied | Screening | Interviewing);
    let has_an_offer = matches!(status, Offered | OfferAccepted);
    let makes_offers = details.opening.status != OpeningStatus::Cancelled;
    let was_rescinded = application.hire.is_some() && !application.declined_by_hr;
    let can_reopen =
        matches!(status, Rejected | Withdrawn) && !was_rescinded && !details.candidate.erased;

    let post_button = |action: &str, label| {
        PostButton::new(format!("{page_url}/{action}"), label)
            .on_version(application.version)
            .primary()
    };

    html! {
        .actions.toolbar {
            @if status == Applied {
                (post_button("screen", "Start screening"))
            }
            @if is_before_an_offer {
                a.button.primary[status == Screening] href={ (page_url) "/interviews" } {
                    "Book an interview"
                }
                @if makes_offers {
                    a.button.primary[status == Interviewing] href={ (page_url) "/offer" } {
                        "Make an offer"
                    }
                }
            }
            @if status == Offered {
                (post_button("accept-offer", "They accept"))
                a.button href={ (page_url) "/decline-offer" } { "They decline" }
            }
            @if status == OfferAccepted {
                a.button.primary href={ (page_url) "/hire" } { "Hire" }
            }
            @if has_an_offer && makes_offers {
                a.button href={ (page_url) "/offer" } { "Change the offer" }
            }
            @if is_before_an_offer || has_an_offer {
                a.button href={ (page_url) "/reject" } { "Reject" }
                a.button href={ (page_url) "/withdraw" } { "They withdraw" }
            }
            @if status == Hired {
                a.button href={ (page_url) "/rescind" } { "Rescind the hire" }
            }
            @if can_reopen {
                a.button href={ (page_url) "/reopen" } { "Reopen" }
            }
        }
    }
}

fn candidate_card(context: &RequestContext, details: &ApplicationDetails) -> Markup {
    let application = &details.application;
    let contact = contact(&details.candidate);
    let applied_on = words::day(context.local_date(application.created_at_utc));

    let page_link = html! { a href=(details.candidate.page_url()) { "Their page" } };
    let body = html! {
        dl.facts {
            @if !contact.is_empty() {
                (definition("Contact", Some(contact)))
            }
            (definition("Applied on", Some(applied_on)))
            (definition("Reason", application.reason.as_ref()))
            (definition("Hire", application.declined_by_hr.then_some("Declined by HR")))
        }
    };

    card("Candidate", page_link, body)
}

fn offer_terms(application: &Application) -> Markup {
    let Some(offer) = &application.offer else {
        return empty("No offer has been made.");
    };
    let salary = offer
        .salary
        .as_ref()
        .map(|salary| format!("{} {}", salary.amount, salary.currency));
    html! {
        dl.facts {
            (definition("Start date", Some(words::day(offer.start_date))))
            (definition("Salary", salary))
            (definition("Open until", offer.expires_on.map(words::day)))
        }
    }
}

pub async fn page(context: RequestContext, PathParams(id): PathParams<Uuid>) -> PageResult {
    let details = ApplicationDetails::fetch(&context, id).await?;
    let application = &details.application;
    let history_path = format!("{}/history", details.api_path);
    let (history, hire_progress) = tokio::join!(
        context
            .recruitment()
            .all::<HistoryEntry>(&history_path, json!({})),
        hire::progress(&context, application)
    );

    let name = details.name();
    let timeline = or_missing(&history, |history| {
        history_timeline(&context, history, Area::Hiring, None)
    });
    let body = html! {
        (back("/hiring", "Hiring"))
        .heading.profile {
            (avatar(&name))
            div {
                h1 { (name) }
                p {
                    "For "
                    a href=(details.opening.page_url()) { (details.opening.title) }
                    " " (badge(application.status))
                }
            }
        }
        (toolbar(&details))
        .columns {
            div {
                (hire_progress)
                (candidate_card(&context, &details))
                (card("Interviews", "", interviews::of_application(&context, &details)))
                (card("Offer", "", offer_terms(application)))
            }
            (card("History", "", timeline))
        }
    };

    Ok(render(name, body))
}
