//! Adding an endpoint, and all that can be done to one.

use axum::{http::Method, response::Response};
use client::records::Webhook;
use maud::html;
use serde_json::Value;
use uuid::Uuid;

use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, id_in, text},
    outcome::{At, Outcome, done, half_done, screen},
    rights::Right,
    trouble::{Source, Trouble},
    view::{notices::message, words::sentence},
    visit::Visit,
};

fn fields(stored: Option<&Webhook>) -> [Field; 3] {
    [
        field("url", "Address", Kind::Url)
            .required()
            .maybe(stored.map(|webhook| &webhook.url))
            .hint("HTTPS on a public address, unless the operator allows its network."),
        field("eventTypes", "Events", Kind::List)
            .required()
            .value(stored.map_or_else(|| "#".into(), |webhook| webhook.event_types.join(", ")))
            .hint("Patterns with commas between, such as employee.*, asset.AssetAssigned. A # is all."),
        field("description", "Description", Kind::Note).maybe(stored.and_then(|webhook| webhook.description.as_ref())),
    ]
}

/// It is the answer to the form itself, so that the secret goes into no cookie and no address.
fn secret(answer: &Value) -> Response {
    screen(
        "The signing secret",
        message(
            "The signing secret",
            html! {
                p { "Give it to the receiver’s Standard Webhooks library. It is shown only now." }
                p { code.secret { (answer["secret"].as_str().unwrap_or_default()) } }
                p { a.button.primary href={ "/webhooks/" (id_in(answer)) } { "Go to the endpoint" } }
            },
        ),
    )
}

pub async fn create(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Integrate)?;
    let form = Form::new(
        &visit,
        &entry,
        "Add an endpoint",
        "Add the endpoint",
        "/webhooks",
    )
    .intro("It is sent the events that come from now on.");
    Ok(secret(
        &form
            .with(fields(None))
            .submit(visit.api(Source::Integration), "webhooks")
            .await?,
    ))
}

pub async fn step(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    visit.require(Right::Integrate)?;
    let api = visit.api(Source::Integration);
    let path = format!("webhooks/{id}");
    let page = format!("/webhooks/{id}");
    let deleted = || Ok(done("/webhooks", "The endpoint is deleted."));
    let webhook: Webhook = match api.get(&path).await {
        Err(trouble) if trouble.is("not_found") && step == "delete" && entry.posted.is_some() => {
            return deleted();
        }
        found => found?,
    };
    let form = |title: &str, intro: &str| {
        Form::new(&visit, &entry, title, title, &page)
            .intro(html! { p { (webhook.url) } p { (intro) } })
    };
    let (form, news) = match step.as_str() {
        "edit" => {
            let form = Form::new(&visit, &entry, "Edit the endpoint", "Save", &page)
                .with(fields(Some(&webhook)));
            return form
                .editing(webhook.version)
                .submit(api, &path)
                .await
                .map(|_| done(&page, "Saved."));
        }
        "delete" => {
            let form = form(
                "Delete the endpoint",
                "What it has not been sent yet goes with it, and so do its attempts.",
            )
            .grave();
            form.read().await?;
            return match api.read::<Value>(api.request(Method::DELETE, &path)?).await {
                Err(trouble) if !trouble.is("not_found") => Err(form.refused(trouble)),
                _ => deleted(),
            };
        }
        "test" => (form("Send a test", ""), "The test was delivered."),
        "pause" => (
            form("Pause", "Its events wait."),
            "The endpoint is paused. Its events wait.",
        ),
        "resume" => (form("Resume", ""), "What waits is being sent."),
        "rotate-secret" => (
            form(
                "Make a new secret",
                "The present one also signs for 24 more hours.",
            ),
            "",
        ),
        "replay" => (
            form("Replay", "Events that it has had are sent again.").with([text(
                "after",
                "After this cursor of the feed",
            )
            .hint("Leave it blank for all that the feed keeps.")]),
            "The replay has begun.",
        ),
        _ => return Err(Trouble::not_found().into()),
    };
    let answer = form.submit(api, &format!("{path}/{step}")).await?;
    Ok(match answer["error"].as_str() {
        _ if step == "rotate-secret" => secret(&answer),
        Some(error) => half_done(&page, format!("The test failed. {}", sentence(error))),
        None => done(&page, news),
    })
}
