//! Adding an endpoint, and all that can be done to one.

use api_types::integration::Webhook;
use axum::{http::Method, response::Response};
use maud::html;
use serde_json::Value;
use uuid::Uuid;

use crate::{
    api::Api,
    context::RequestContext,
    error::PageError,
    form::{ActionForm, Field, FieldKind, Form, created_id, field, text},
    input::{PathParams, RequestInput},
    permission::Permission,
    response::{PageResult, redirect_with_success, redirect_with_warning, render},
    view::notices::message_card,
    words::sentence,
};

fn fields(stored: Option<&Webhook>) -> [Field; 3] {
    let event_types = match stored {
        Some(webhook) => webhook.event_types.join(", "),
        None => "#".into(),
    };
    let event_types_hint =
        "Patterns with commas between, such as employee.*, asset.AssetAssigned. A # is all.";
    [
        field("url", "Address", FieldKind::Url)
            .required()
            .optional_value(stored.map(|webhook| &webhook.url))
            .hint("HTTPS on a public address, unless the operator allows its network."),
        field("eventTypes", "Events", FieldKind::List)
            .required()
            .value(event_types)
            .hint(event_types_hint),
        field("description", "Description", FieldKind::Note)
            .optional_value(stored.and_then(|webhook| webhook.description.as_ref())),
    ]
}

/// This page is the response to the form itself, and not a redirect, so that the secret goes into
/// no cookie and no address.
fn secret_page(answer: &Value) -> Response {
    let title = "The signing secret";
    let body = html! {
        p { "Give it to the receiver’s Standard Webhooks library. It is shown only now." }
        p {
            code.secret { (answer["secret"].as_str().unwrap_or_default()) }
        }
        p {
            a.button.primary href={ "/webhooks/" (created_id(answer)) } { "Go to the endpoint" }
        }
    };

    render(title, message_card(title, body))
}

pub async fn create(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Integrate)?;

    let title = "Add an endpoint";
    let answer = Form::new(&context, &input, title, "Add the endpoint", "/webhooks")
        .intro("It is sent the events that come from now on.")
        .with(fields(None))
        .submit(context.integration(), "webhooks")
        .await?;
    Ok(secret_page(&answer))
}

fn deleted() -> Response {
    redirect_with_success("/webhooks", "The endpoint is deleted.")
}

async fn delete(api: Api<'_>, path: &str, form: Form) -> PageResult {
    form.read().await?;

    let request = api.request(Method::DELETE, path)?;
    match api.read::<Value>(request).await {
        Err(error) if !error.has_code("not_found") => Err(form.call_error(error)),
        _ => Ok(deleted()),
    }
}

/// Shows and takes the form of an action. All but `edit` and `delete` have the same name in the
/// API.
pub async fn perform(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, action)): PathParams<(Uuid, String)>,
) -> PageResult {
    context.require(Permission::Integrate)?;

    let api = context.integration();
    let path = format!("webhooks/{id}");
    let action_path = format!("{path}/{action}");
    let page_url = format!("/webhooks/{id}");
    let webhook: Webhook = match api.get(&path).await {
        // This is the second of two clicks.
        Err(error) if error.has_code("not_found") && action == "delete" && input.is_posted() => {
            return Ok(deleted());
        }
        result => result?,
    };

    let new_form = |title: &str, explanation: &str| {
        let intro = html! {
            p { (webhook.url) }
            p { (explanation) }
        };
        Form::new(&context, &input, title, title, &page_url).intro(intro)
    };

    let ActionForm { form, flash } = match action.as_str() {
        "edit" => {
            Form::new(&context, &input, "Edit the endpoint", "Save", &page_url)
                .with(fields(Some(&webhook)))
                .editing(webhook.version)
                .submit(api, &path)
                .await?;
            return Ok(redirect_with_success(&page_url, "Saved."));
        }
        "delete" => {
            let explanation = "What it has not been sent yet goes with it, and so do its attempts.";
            let form = new_form("Delete the endpoint", explanation).dangerous();
            return delete(api, &path, form).await;
        }
        "rotate-secret" => {
            let explanation = "The present one also signs for 24 more hours.";
            let form = new_form("Make a new secret", explanation);
            return Ok(secret_page(&form.submit(api, &action_path).await?));
        }
        "test" => new_form("Send a test", "").on_success("The test was delivered."),
        "pause" => new_form("Pause", "Its events wait.")
            .on_success("The endpoint is paused. Its events wait."),
        "resume" => new_form("Resume", "").on_success("What waits is being sent."),
        "replay" => {
            let after = text("after", "After this cursor of the feed")
                .hint("Leave it blank for all that the feed keeps.");
            new_form("Replay", "Events that it has had are sent again.")
                .with([after])
                .on_success("The replay has begun.")
        }
        _ => return Err(PageError::not_found().into()),
    };

    // The answer to a test is the attempt, which has an error if the delivery failed.
    let answer = form.submit(api, &action_path).await?;
    if let Some(error) = answer["error"].as_str() {
        let text = format!("The test failed. {}", sentence(error));
        return Ok(redirect_with_warning(&page_url, text));
    }

    Ok(redirect_with_success(&page_url, flash))
}
