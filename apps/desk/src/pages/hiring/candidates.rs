//! Candidates, and the form with which they apply.

use api_types::recruitment::{Candidate, Opening, OpeningStatus};
use maud::{Markup, html};
use serde_json::{Value, json};
use text_rules::key;
use uuid::Uuid;

use super::{
    board::application_table,
    parts::{contact, section_header},
};
use crate::{
    context::RequestContext,
    form::{Field, FieldKind, FieldOption, Form, created_id, field, take_field, text},
    input::{PathParams, RequestInput},
    lookup::Named,
    permission::Permission,
    response::{EarlyResponse, PageResult, redirect_with_success, render},
    view::parts::{back, badge, card, heading, joined, listing, person, search_form},
};

fn candidate_row(candidate: &Candidate) -> Markup {
    html! {
        td { (person(Some(&candidate.page_url()), &candidate.name(), "")) }
        td { (contact(candidate)) }
    }
}

pub async fn list(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Recruit)?;

    let query = input.params_as_query(&["q", "cursor"]);
    let page = context.recruitment().list("candidates", query).await;
    let empty_text = "There is no such candidate.";
    let body = html! {
        (section_header(&input))
        .card {
            (search_form(&input, "Name, email or phone", html! {}))
            (listing(&input, &page, empty_text, &["Name", "Contact"], candidate_row))
        }
    };

    Ok(render("Candidates", body))
}

fn fields(stored: Option<&Candidate>) -> [Field; 4] {
    [
        text("firstName", "First name")
            .required()
            .optional_value(stored.map(|candidate| &candidate.first_name)),
        text("lastName", "Last name")
            .optional_value(stored.and_then(|candidate| candidate.last_name.as_ref())),
        field("email", "Email", FieldKind::Email)
            .required()
            .optional_value(stored.map(|candidate| &candidate.email)),
        text("phone", "Phone")
            .optional_value(stored.and_then(|candidate| candidate.phone.as_ref())),
    ]
}

pub async fn page(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    context.require(Permission::Recruit)?;

    let path = format!("candidates/{id}");
    let (candidate, applications) = tokio::join!(
        context.recruitment().get::<Candidate>(&path),
        application_table(&context, &input, json!({ "candidateId": id }))
    );
    let candidate = candidate?;

    let subtitle = html! {
        (contact(&candidate))
        @if candidate.erased {
            (badge("Erased"))
        }
    };

    let body = html! {
        (back("/hiring/candidates", "Candidates"))
        (heading(&candidate.name(), subtitle, html! {}))
        .actions.toolbar {
            @if !candidate.erased {
                a.button href={ "/hiring/apply?candidate=" (id) } { "Apply for an opening" }
                a.button href={ (candidate.page_url()) "/edit" } { "Edit" }
            }
            @if context.may(Permission::Privacy) {
                a.button href={ "/privacy/candidates/" (id) } { "Their data and erasure" }
            }
        }
        (card("Applications", "", applications))
    };

    Ok(render(candidate.name(), body))
}

pub async fn edit(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    context.require(Permission::Recruit)?;

    let path = format!("candidates/{id}");
    let candidate: Candidate = context.recruitment().get(&path).await?;
    let title = format!("Edit {}", candidate.name());
    let page_url = candidate.page_url();

    Form::new(&context, &input, title, "Save", &page_url)
        .with(fields(Some(&candidate)))
        .editing(candidate.version)
        .submit(context.recruitment(), &path)
        .await?;

    Ok(redirect_with_success(&page_url, "Saved."))
}

async fn confirm_duplicates(
    context: &RequestContext,
    form: &Form,
    body: &Value,
) -> Result<(), EarlyResponse> {
    let query = json!({
        "firstName": body["firstName"],
        "lastName": body["lastName"],
        "phone": body["phone"],
    });

    let warnings = form
        .find_duplicates(context.recruitment(), "candidates", &query)
        .await?;
    let ids = warnings.iter().map(|warning| warning.id).collect();
    let candidates = context.candidates(ids).await;

    form.confirm_duplicates(&warnings, |warning| {
        html! {
            "The candidate " (candidates.link(warning.id)) " has the same name and phone number"
            @if let Some(candidate) = candidates.get(warning.id) {
                ", and the email " (candidate.email)
            }
            ". If it is the same person, apply from their page."
        }
    })
}

/// Whether the user has typed something other than the stored text.
fn differs(typed: &Value, stored: Option<&str>) -> bool {
    let Some(typed) = typed.as_str() else {
        return false;
    };
    stored.is_none_or(|stored| key(stored) != key(typed))
}

/// The id of the candidate with the typed email, who is created if there is none.
async fn find_or_create(
    context: &RequestContext,
    input: &RequestInput,
    form: &Form,
    body: &Value,
) -> Result<Uuid, EarlyResponse> {
    let api = context.recruitment();
    let same_email = api
        .list::<Candidate>("candidates", json!({ "email": body["email"] }))
        .await
        .map_err(|error| form.call_error(error))?;

    let Some(known) = same_email.items.first() else {
        confirm_duplicates(context, form, body).await?;
        let created: Candidate = api
            .post("candidates", &input.idempotency_key_for("candidate"), body)
            .await
            .map_err(|error| form.call_error(error))?;
        return Ok(created.id);
    };

    // Details that differ from the stored ones must not be dropped without a word.
    if differs(&body["firstName"], Some(&known.first_name))
        || differs(&body["lastName"], known.last_name.as_deref())
        || differs(&body["phone"], known.phone.as_deref())
    {
        let stored = joined([&Some(known.name()), &known.phone]);
        let message = format!(
            "is that of the candidate {stored}; give those details, or edit that candidate first"
        );
        return Err(form.field_error("email", &message));
    }

    Ok(known.id)
}

fn opening_field(openings: &[Opening]) -> Field {
    let mut options = Vec::new();
    if openings.len() != 1 {
        options.push(FieldOption::blank());
    }
    for opening in openings {
        let label = joined([&Some(opening.name()), &opening.department]);
        options.push(FieldOption::new(opening.id.to_string(), label));
    }
    field("openingId", "Opening", FieldKind::Choice(options)).required()
}

/// Adds an application: for the candidate whom the query names, or for one whose details are typed.
pub async fn apply(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Recruit)?;

    let api = context.recruitment();
    let known: Option<Candidate> = match input.id_param("candidate") {
        Some(id) => Some(api.get(&format!("candidates/{id}")).await?),
        None => None,
    };
    let query = json!({ "status": OpeningStatus::Open });
    let openings: Vec<Opening> = api.all("openings", query).await?;

    let title = match &known {
        Some(candidate) => format!("An application by {}", candidate.name()),
        None => "Add a candidate".into(),
    };
    let mut form = Form::new(&context, &input, title, "Add the application", "/hiring")
        .with([opening_field(&openings).value(input.param("openingId"))]);
    if openings.is_empty() {
        form = form.intro(html! {
            "No opening is open. "
            a href="/hiring/openings/new" { "Add one first" }
            "."
        });
    }

    if known.is_none() {
        form = form.with(fields(None));
    }

    let mut typed = form.read().await?;
    let opening_id = take_field(&mut typed, "openingId");
    let candidate_id = match &known {
        Some(candidate) => candidate.id,
        None => find_or_create(&context, &input, &form, &typed).await?,
    };

    // The opening's id is passed on as it was posted, so that the service refuses a bad one.
    let body = json!({ "openingId": opening_id, "candidateId": candidate_id });
    // A repeated form may get an answer that an earlier release stored, so only its id is read.
    let answer: Value = form.post(api, "applications", &body).await?;
    Ok(redirect_with_success(
        &format!("/hiring/applications/{}", created_id(&answer)),
        "The application is in.",
    ))
}
