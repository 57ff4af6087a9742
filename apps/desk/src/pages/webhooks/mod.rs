//! Webhooks: the endpoints, and what became of their deliveries.

mod forms;

use axum::{Router, routing::get};
use client::records::{Attempt, Webhook};
use maud::{Markup, html};
use uuid::Uuid;

use super::form;
use crate::{
    entry::Entry,
    outcome::{At, Outcome, screen},
    rights::Right,
    trouble::Source,
    view::{
        parts::{back, badge, card, fact, heading, joined, listing, step},
        words::{count, moment, number, sentence},
    },
    visit::Visit,
};

pub fn routes() -> Router {
    Router::new()
        .route("/webhooks", get(list))
        .route("/webhooks/new", form(forms::create))
        .route("/webhooks/{id}", get(page))
        .route("/webhooks/{id}/{step}", form(forms::step))
}

fn standing(webhook: &Webhook) -> Markup {
    html! { (badge(&webhook.status)) @if webhook.failing_since_utc.is_some() { " " (badge("Failing")) } }
}

async fn list(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Integrate)?;
    let page = visit
        .api(Source::Integration)
        .list::<Webhook>("webhooks", entry.passed_on(&["cursor"]))
        .await;
    let rows = listing(
        &entry,
        &page,
        "There is no endpoint yet.",
        &["Endpoint", "~Events", "~Waiting", "Status"],
        |webhook| {
            html! {
                td { a href={ "/webhooks/" (webhook.id) } { (webhook.url) } small { (joined([&webhook.description])) } }
                td.extra { code { (webhook.event_types.join(", ")) } }
                td.extra { (number(webhook.backlog)) }
                td { (standing(webhook)) }
            }
        },
    );
    let actions = html! { @if visit.has(Source::Integration) { a.button.primary href="/webhooks/new" { "Add an endpoint" } } };
    Ok(screen(
        "Webhooks",
        html! {
            (heading("Webhooks", "Other systems are told what happens here, by signed requests.", actions))
            .card { (rows) }
        },
    ))
}

fn facts(visit: &Visit, webhook: &Webhook) -> Markup {
    let pause = webhook.paused_reason.as_deref().map(|reason| match reason {
        "Gone" => "The endpoint answered 410, Gone.",
        "Rewind" => "The database was restored. An operator must acknowledge that.",
        _ => "Someone paused it.",
    });
    html! {
        @for warning in &webhook.warnings { p.notice.warning { (sentence(warning)) } }
        dl.facts {
            (fact("Address", Some(&webhook.url)))
            (fact("Events", Some(html! { code { (webhook.event_types.join(", ")) } })))
            (fact("Waiting", Some(count(webhook.backlog, "event"))))
            (fact("Given up", (webhook.expired > 0).then(|| count(webhook.expired, "event"))))
            (fact("Paused", pause))
            (fact("Last delivered", webhook.last_delivered_at_utc.map(|at| moment(at, visit.zone))))
            (fact("Failing since", webhook.failing_since_utc.map(|at| moment(at, visit.zone))))
            (fact("Last error", webhook.last_error.as_ref()))
        }
    }
}

async fn page(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    visit.require(Right::Integrate)?;
    let api = visit.api(Source::Integration);
    let path = format!("webhooks/{id}");
    let attempts = format!("webhooks/{id}/attempts");
    let (webhook, attempts) = tokio::join!(
        api.get::<Webhook>(&path),
        api.list::<Attempt>(&attempts, entry.passed_on(&["failed", "cursor"]))
    );
    let webhook = webhook?;
    let page = format!("/{path}");
    let rows = listing(
        &entry,
        &attempts,
        "There is no such attempt.",
        &["Event", "~When", "Answer", "~Took"],
        |attempt| {
            html! {
                td { (attempt.event_type) small { (attempt.event_id) } }
                td.extra { (moment(attempt.at_utc, visit.zone)) }
                td {
                    (badge(if attempt.error.is_none() { "Delivered" } else { "Failed" }))
                    small {
                        (attempt.error.clone().or(attempt.status_code.map(|code| code.to_string())).unwrap_or_default())
                    }
                }
                td.extra { (number(attempt.duration_ms)) " ms" }
            }
        },
    );
    let which = html! {
        @if entry.asked("failed").is_empty() {
            a href={ (page) "?failed=true" } { "Only the failed" }
        } @else {
            a href=(page) { "All" }
        }
    };
    let title = webhook.description.as_ref().unwrap_or(&webhook.url);
    Ok(screen(
        title,
        html! {
            (back("/webhooks", "Webhooks"))
            (heading(title, standing(&webhook), html! {}))
            .actions.toolbar {
                (step(&format!("{page}/test"), "Send a test", None, true))
                @if webhook.status == "Paused" {
                    (step(&format!("{page}/resume"), "Resume", None, false))
                } @else {
                    (step(&format!("{page}/pause"), "Pause", None, false))
                    @if webhook.failing_since_utc.is_some() {
                        (step(&format!("{page}/resume"), "Retry now", None, false))
                    }
                }
                @for (step, name) in [("replay", "Replay"), ("edit", "Edit"), ("rotate-secret", "New secret"), ("delete", "Delete")] {
                    a.button href={ (page) "/" (step) } { (name) }
                }
            }
            (card("Endpoint", "", facts(&visit, &webhook)))
            (card("Attempts", which, rows))
        },
    ))
}
