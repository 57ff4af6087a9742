//! Moving an application on, or ending it.

use axum::http::Method;
use client::records::Offer;
use serde_json::Value;
use uuid::Uuid;

use super::Case;
use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, text},
    outcome::{At, Outcome, Stop, done},
    trouble::Trouble,
    visit::Visit,
};

fn terms(offer: Option<&Offer>) -> [Field; 4] {
    let salary = offer.and_then(|offer| offer.salary.as_ref());
    [
        field("startDate", "Start date", Kind::Date)
            .required()
            .maybe(offer.map(|offer| offer.start_date)),
        field("expiresOn", "Open until", Kind::Date)
            .maybe(offer.and_then(|offer| offer.expires_on)),
        text("salary.amount", "Salary")
            .maybe(salary.map(|salary| &salary.amount))
            .hint("With no separator for thousands, as in 72000 or 72000.50"),
        text("salary.currency", "Currency")
            .maybe(salary.map(|salary| &salary.currency))
            .hint("As in EUR"),
    ]
}

/// Whether a point or a comma may separate thousands, as in `45.000`.
fn may_be_thousands(amount: &str) -> bool {
    amount.split_once(['.', ',']).is_some_and(|(whole, rest)| {
        let is_digits = whole
            .bytes()
            .chain(rest.bytes())
            .all(|byte| byte.is_ascii_digit());
        is_digits && whole.len() <= 3 && rest.len() == 3
    })
}

fn check_salary(form: &Form, body: &mut Value) -> Result<(), Stop> {
    if let Some(amount) = body["salary"]["amount"]
        .as_str()
        .filter(|amount| may_be_thousands(amount))
    {
        let thousands = amount.replace(['.', ','], "");
        let fraction = amount.replace(',', ".");
        let message = format!(
            "may be read in two ways; write {thousands} for thousands, or {fraction}0 for a fraction"
        );
        return Err(form.refuse("salary.amount", &message));
    }
    // The form shows the last offer's salary, so a blank one was cleared. The API would keep it.
    if body.get("salary").is_none() {
        body["salary"] = Value::Null;
    }
    Ok(())
}

pub async fn step(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    let case = Case::fetch(&visit, id).await?;
    let name = case.name();
    let reason = [field("reason", "Reason", Kind::Note)];
    let form = |title: String, button: &str, intro: &str| {
        Form::new(&visit, &entry, title, button, &case.page)
            .intro(format!("For {}. {intro}", case.opening.title))
    };
    let (form, news) = match step.as_str() {
        "screen" => (
            form(format!("Screen {name}"), "Start screening", ""),
            "Screening has begun.",
        ),
        "offer" => {
            let offer = case.application.offer.as_ref();
            let intro = if offer.is_some() {
                "It replaces the last offer, and must be accepted anew."
            } else {
                ""
            };
            (
                form(format!("An offer to {name}"), "Make the offer", intro).with(terms(offer)),
                "The offer is made.",
            )
        }
        "accept-offer" => (
            form(format!("{name} accepts"), "They accept", ""),
            "The offer is accepted. They can be hired now.",
        ),
        "decline-offer" => (
            form(
                format!("{name} declines"),
                "They decline",
                "This ends the application.",
            ),
            "The offer is declined.",
        ),
        "withdraw" => (
            form(
                format!("{name} withdraws"),
                "They withdraw",
                "This ends the application.",
            ),
            "The application is withdrawn.",
        ),
        "reject" => (
            form(
                format!("Reject {name}"),
                "Reject",
                "This ends the application.",
            )
            .with(reason)
            .grave(),
            "The application is rejected.",
        ),
        "reopen" => (
            form(
                format!("Reopen the application of {name}"),
                "Reopen",
                "It goes back to its stage, with its interviews.",
            ),
            "The application is open again.",
        ),
        "rescind" => {
            let intro = "The seat is free again. An employment that has not begun ends. Someone who worked here before \
                keeps or gets back their old job. Someone who is at work stays employed until HR ends that. \
                This cannot be undone: to hire them after all takes a new application.";
            (
                form(format!("Rescind the hire of {name}"), "Rescind", intro)
                    .with(reason)
                    .grave(),
                "The hire is rescinded.",
            )
        }
        _ => return Err(Trouble::not_found().into()),
    };
    // The employee service's answer changes a hired application by itself, and that is no reason to
    // refuse.
    let form = if step == "rescind" {
        form
    } else {
        form.on_version(case.application.version)
    };
    let mut body = form.read().await?;
    if step == "offer" {
        check_salary(&form, &mut body)?;
    }
    if body["expiresOn"]
        .as_str()
        .is_some_and(|day| day < visit.today().to_string().as_str())
    {
        return Err(form.refuse("expiresOn", "this day has passed, so they could not accept"));
    }
    form.send::<Value>(
        visit.recruitment(),
        Method::POST,
        &format!("{}/{step}", case.path),
        &body,
    )
    .await?;
    Ok(done(&case.page, news))
}
