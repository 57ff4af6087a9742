//! Moving an application on, or ending it.

use axum::http::Method;
use client::records::Offer;
use serde_json::Value;
use uuid::Uuid;

use super::Case;
use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, text},
    outcome::{At, Outcome, done},
    trouble::Trouble,
    visit::Visit,
};

fn terms(offer: Option<&Offer>) -> [Field; 4] {
    let salary = offer.and_then(|offer| offer.salary.as_ref());
    [
        field("startDate", "Start date", Kind::Date).required().maybe(offer.map(|offer| offer.start_date)),
        field("expiresOn", "Open until", Kind::Date).maybe(offer.and_then(|offer| offer.expires_on)),
        text("salary.amount", "Salary")
            .maybe(salary.map(|salary| &salary.amount))
            .hint("Digits and a point, as in 72000.00"),
        text("salary.currency", "Currency").maybe(salary.map(|salary| &salary.currency)).hint("As in EUR"),
    ]
}

pub async fn step(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    let case = Case::fetch(&visit, id).await?;
    let (name, reason) = (case.name(), [field("reason", "Reason", Kind::Note)]);
    let form = |title: String, button: &str, intro: &str| {
        Form::new(&visit, &entry, title, button, &case.page).intro(format!("For {}. {intro}", case.opening.title))
    };
    let (form, news) = match step.as_str() {
        "screen" => (form(format!("Screen {name}"), "Start screening", ""), "Screening has begun."),
        "offer" => {
            let offer = case.application.offer.as_ref();
            let intro = if offer.is_some() { "It replaces the last offer, and must be accepted anew." } else { "" };
            (form(format!("An offer to {name}"), "Make the offer", intro).with(terms(offer)), "The offer is made.")
        }
        "accept-offer" => {
            (form(format!("{name} accepts"), "They accept", ""), "The offer is accepted. They can be hired now.")
        }
        "decline-offer" => {
            (form(format!("{name} declines"), "They decline", "This ends the application."), "The offer is declined.")
        }
        "withdraw" => (
            form(format!("{name} withdraws"), "They withdraw", "This ends the application."),
            "The application is withdrawn.",
        ),
        "reject" => (
            form(format!("Reject {name}"), "Reject", "This ends the application.").with(reason).grave(),
            "The application is rejected.",
        ),
        "rescind" => {
            let intro = "The seat is free again. An employment that has not begun ends, and a planned move is cancelled. \
                Someone who is at work stays employed until HR ends that.";
            (
                form(format!("Rescind the hire of {name}"), "Rescind", intro).with(reason).grave(),
                "The hire is rescinded.",
            )
        }
        _ => return Err(Trouble::not_found().into()),
    };
    // The employee service's answer changes a hired application by itself, and that is no reason to refuse.
    let form = if step == "rescind" { form } else { form.on_version(case.application.version) };
    let body = form.read().await?;
    if body["expiresOn"].as_str().is_some_and(|day| day < visit.today().to_string().as_str()) {
        return Err(form.refuse("expiresOn", "this day has passed, so they could not accept"));
    }
    form.send::<Value>(visit.recruitment(), Method::POST, &format!("{}/{step}", case.path), &body).await?;
    Ok(done(&case.page, news))
}
