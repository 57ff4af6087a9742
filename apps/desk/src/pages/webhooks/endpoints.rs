//! The list of endpoints, and an endpoint's page.

use api_types::integration::{Attempt, PausedReason, Webhook, WebhookStatus};
use maud::{Markup, html};
use uuid::Uuid;

use crate::{
    context::RequestContext,
    input::{PathParams, RequestInput},
    permission::Permission,
    response::{PageResult, render},
    services::ServiceKind,
    view::parts::{
        Action, PostButton, action_links, back, badge, card, definition, heading, joined, listing,
    },
    words::{count, date_time, number, sentence},
};

/// The actions that have a form. The others are buttons that post at once.
const FORM_ACTIONS: [Action; 4] = [
    Action::new("replay", "Replay"),
    Action::new("edit", "Edit"),
    Action::new("rotate-secret", "New secret"),
    Action::new("delete", "Delete"),
];

fn status_badges(webhook: &Webhook) -> Markup {
    html! {
        (badge(webhook.status))
        @if webhook.standing.failing_since_utc.is_some() {
            " " (badge("Failing"))
        }
    }
}

fn webhook_row(webhook: &Webhook) -> Markup {
    html! {
        td {
            a href={ "/webhooks/" (webhook.id) } { (webhook.url) }
            small { (joined([&webhook.description])) }
        }
        td.extra {
            code { (webhook.event_types.join(", ")) }
        }
        td.extra { (number(webhook.standing.backlog)) }
        td { (status_badges(webhook)) }
    }
}

pub async fn list(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Integrate)?;

    let query = input.params_as_query(&["cursor"]);
    let page = context.integration().list("webhooks", query).await;

    let headers = ["Endpoint", "~Events", "~Waiting", "Status"];
    let subtitle = "Other systems are told what happens here, by signed requests.";
    let actions = html! {
        @if context.has_service(ServiceKind::Integration) {
            a.button.primary href="/webhooks/new" { "Add an endpoint" }
        }
    };

    let body = html! {
        (heading("Webhooks", subtitle, actions))
        .card { (listing(&input, &page, "There is no endpoint yet.", &headers, webhook_row)) }
    };
    Ok(render("Webhooks", body))
}

fn toolbar(webhook: &Webhook, page_url: &str) -> Markup {
    html! {
        .actions.toolbar {
            (PostButton::new(format!("{page_url}/test"), "Send a test").primary())
            @if webhook.status == WebhookStatus::Paused {
                (PostButton::new(format!("{page_url}/resume"), "Resume"))
            } @else {
                (PostButton::new(format!("{page_url}/pause"), "Pause"))
                @if webhook.standing.failing_since_utc.is_some() {
                    (PostButton::new(format!("{page_url}/resume"), "Retry now"))
                }
            }
            (action_links(page_url, &FORM_ACTIONS))
        }
    }
}

fn details(context: &RequestContext, webhook: &Webhook) -> Markup {
    let standing = &webhook.standing;
    let paused_reason = webhook.paused_reason.map(|reason| match reason {
        PausedReason::Gone => "The endpoint answered 410, Gone.",
        PausedReason::Rewind => "The database was restored. An operator must acknowledge that.",
        PausedReason::Requested => "Someone paused it.",
    });

    let event_types = html! { code { (webhook.event_types.join(", ")) } };
    let local_time = |instant| date_time(instant, context.zone);

    html! {
        @for warning in &webhook.warnings {
            p.notice.warning { (sentence(warning)) }
        }
        dl.facts {
            (definition("Address", Some(&webhook.url)))
            (definition("Events", Some(event_types)))
            (definition("Waiting", Some(count(standing.backlog, "event"))))
            @if standing.expired > 0 {
                (definition("Given up", Some(count(standing.expired, "event"))))
            }
            (definition("Paused", paused_reason))
            (definition("Last delivered", standing.last_delivered_at_utc.map(local_time)))
            (definition("Failing since", standing.failing_since_utc.map(local_time)))
            (definition("Last error", standing.last_error.as_ref()))
        }
    }
}

fn attempt_row(context: &RequestContext, attempt: &Attempt) -> Markup {
    html! {
        td {
            (attempt.event_type)
            small { (attempt.event_id) }
        }
        td.extra { (date_time(attempt.at_utc, context.zone)) }
        td {
            @if let Some(error) = &attempt.error {
                (badge("Failed"))
                small { (error) }
            } @else {
                (badge("Delivered"))
                small {
                    @if let Some(status_code) = attempt.status_code {
                        (status_code)
                    }
                }
            }
        }
        td.extra { (number(attempt.duration_ms)) " ms" }
    }
}

pub async fn page(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    context.require(Permission::Integrate)?;

    let api = context.integration();
    let path = format!("webhooks/{id}");
    let attempts_path = format!("{path}/attempts");
    let query = input.params_as_query(&["failed", "cursor"]);
    let (webhook, attempts) = tokio::join!(
        api.get::<Webhook>(&path),
        api.list::<Attempt>(&attempts_path, query)
    );
    let webhook = webhook?;

    let page_url = format!("/{path}");
    let rows = listing(
        &input,
        &attempts,
        "There is no such attempt.",
        &["Event", "~When", "Answer", "~Took"],
        |attempt| attempt_row(&context, attempt),
    );

    let filter_link = html! {
        @if input.param("failed").is_empty() {
            a href={ (page_url) "?failed=true" } { "Only the failed" }
        } @else {
            a href=(page_url) { "All" }
        }
    };

    let title = webhook.description.as_ref().unwrap_or(&webhook.url);
    let body = html! {
        (back("/webhooks", "Webhooks"))
        (heading(title, status_badges(&webhook), html! {}))
        (toolbar(&webhook, &page_url))
        (card("Endpoint", "", details(&context, &webhook)))
        (card("Attempts", filter_link, rows))
    };

    Ok(render(title, body))
}
