//! Moving an application on, or ending it.

use api_types::recruitment::Offer;
use serde_json::Value;
use uuid::Uuid;

use super::details::ApplicationDetails;
use crate::{
    context::RequestContext,
    error::PageError,
    form::{ActionForm, Field, FieldKind, Form, field, text},
    input::{PathParams, RequestInput},
    response::{EarlyResponse, PageResult, redirect_with_success},
};

fn offer_fields(offer: Option<&Offer>) -> [Field; 4] {
    let salary = offer.and_then(|offer| offer.salary.as_ref());
    [
        field("startDate", "Start date", FieldKind::Date)
            .required()
            .optional_value(offer.map(|offer| offer.start_date)),
        field("expiresOn", "Open until", FieldKind::Date)
            .optional_value(offer.and_then(|offer| offer.expires_on)),
        text("salary.amount", "Salary")
            .optional_value(salary.map(|salary| &salary.amount))
            .hint("With no separator for thousands, as in 72000 or 72000.50"),
        text("salary.currency", "Currency")
            .optional_value(salary.map(|salary| &salary.currency))
            .hint("As in EUR"),
    ]
}

/// Whether a point or a comma may separate thousands, as in `45.000`.
fn may_be_thousands(amount: &str) -> bool {
    let Some((before, after)) = amount.split_once(['.', ',']) else {
        return false;
    };
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(before) && is_digits(after) && before.len() <= 3 && after.len() == 3
}

/// Refuses what the service would take, although the user can hardly have meant it.
fn check_offer(context: &RequestContext, form: &Form, body: &Value) -> Result<(), EarlyResponse> {
    if let Some(amount) = body["salary"]["amount"].as_str()
        && may_be_thousands(amount)
    {
        let thousands = amount.replace(['.', ','], "");
        let fraction = amount.replace(',', ".");
        let message = format!(
            "may be read in two ways; write {thousands} for thousands, or {fraction}0 for a \
             fraction"
        );
        return Err(form.field_error("salary.amount", &message));
    }

    // Days are written year first, so they compare as texts.
    if let Some(expires_on) = body["expiresOn"].as_str()
        && expires_on < context.today().to_string().as_str()
    {
        let message = "this day has passed, so they could not accept";
        return Err(form.field_error("expiresOn", message));
    }

    Ok(())
}

fn action_form(
    context: &RequestContext,
    input: &RequestInput,
    details: &ApplicationDetails,
    action: &str,
) -> Option<ActionForm> {
    let name = details.name();
    let reason = field("reason", "Reason", FieldKind::Note);
    let ends = "This ends the application.";
    let new_form = |title: String, button: &str, intro: &str| {
        Form::new(context, input, title, button, &details.page_url)
            .intro(format!("For {}. {intro}", details.opening.title))
    };

    let action_form = match action {
        "screen" => new_form(format!("Screen {name}"), "Start screening", "")
            .on_success("Screening has begun."),
        "offer" => {
            let offer = details.application.offer.as_ref();
            let intro = match offer {
                Some(_) => "It replaces the last offer, and must be accepted anew.",
                None => "",
            };
            new_form(format!("An offer to {name}"), "Make the offer", intro)
                .with(offer_fields(offer))
                .on_success("The offer is made.")
        }
        "accept-offer" => new_form(format!("{name} accepts"), "They accept", "")
            .on_success("The offer is accepted. They can be hired now."),
        "decline-offer" => new_form(format!("{name} declines"), "They decline", ends)
            .on_success("The offer is declined."),
        "withdraw" => new_form(format!("{name} withdraws"), "They withdraw", ends)
            .on_success("The application is withdrawn."),
        "reject" => new_form(format!("Reject {name}"), "Reject", ends)
            .with([reason])
            .dangerous()
            .on_success("The application is rejected."),
        "reopen" => {
            let intro = "It goes back to its stage, with its interviews.";
            new_form(format!("Reopen the application of {name}"), "Reopen", intro)
                .on_success("The application is open again.")
        }
        "rescind" => {
            let intro = "The seat is free again. An employment that has not begun ends. Someone \
                who worked here before keeps or gets back their old job. Someone who is at work \
                stays employed until HR ends that. This cannot be undone: to hire them after all \
                takes a new application.";
            new_form(format!("Rescind the hire of {name}"), "Rescind", intro)
                .with([reason])
                .dangerous()
                .on_success("The hire is rescinded.")
        }
        _ => return None,
    };

    Some(action_form)
}

/// Shows and takes the form of an action, which has the same name in the desk and in the API.
pub async fn perform(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, action)): PathParams<(Uuid, String)>,
) -> PageResult {
    let details = ApplicationDetails::fetch(&context, id).await?;
    let ActionForm { mut form, flash } =
        action_form(&context, &input, &details, &action).ok_or_else(PageError::not_found)?;

    // The employee service's events change a hired application's version, which is no reason to
    // refuse.
    if action != "rescind" {
        form = form.on_version(details.application.version);
    }

    let mut body = form.read().await?;
    if action == "offer" {
        check_offer(&context, &form, &body)?;
        // The form shows the last offer's salary, so a blank one was cleared. Without a null, the
        // service would keep it.
        if body.get("salary").is_none() {
            body["salary"] = Value::Null;
        }
    }

    let path = format!("{}/{action}", details.api_path);
    form.post::<Value>(context.recruitment(), &path, &body)
        .await?;
    Ok(redirect_with_success(&details.page_url, flash))
}
