//! Candidates, and their applying.

use axum::http::Method;
use client::records::{Candidate, Opening};
use maud::html;
use serde_json::{Value, json};
use text_rules::key;
use uuid::Uuid;

use super::{board, top};
use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, id_in, text},
    lookup::Named,
    outcome::{At, Outcome, Stop, done, screen},
    rights::Right,
    view::parts::{back, badge, card, filters, heading, joined, listing, person},
    visit::Visit,
};

pub fn contact(candidate: &Candidate) -> String {
    joined([
        &(!candidate.erased).then(|| candidate.email.clone()),
        &candidate.phone,
    ])
}

pub async fn list(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Recruit)?;
    let page = visit
        .recruitment()
        .list::<Candidate>("candidates", entry.passed_on(&["q", "cursor"]))
        .await;
    let rows = listing(
        &entry,
        &page,
        "There is no such candidate.",
        &["Name", "Contact"],
        |candidate| {
            html! {
                td { (person(Some(&candidate.page()), &candidate.name(), "")) }
                td { (contact(candidate)) }
            }
        },
    );
    Ok(screen(
        "Candidates",
        html! { (top(&entry)) .card { (filters(&entry, "Name, email or phone", html! {})) (rows) } },
    ))
}

pub async fn page(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    visit.require(Right::Recruit)?;
    let path = format!("candidates/{id}");
    let (candidate, applications) = tokio::join!(
        visit.recruitment().get::<Candidate>(&path),
        board::table(&visit, &entry, json!({ "candidateId": id }))
    );
    let candidate = candidate?;
    Ok(screen(
        candidate.name(),
        html! {
            (back("/hiring/candidates", "Candidates"))
            (heading(&candidate.name(), html! {
                (contact(&candidate)) @if candidate.erased { (badge("Erased")) }
            }, html! {}))
            .actions.toolbar {
                @if !candidate.erased {
                    a.button href={ "/hiring/apply?candidate=" (id) } { "Apply for an opening" }
                    a.button href={ (candidate.page()) "/edit" } { "Edit" }
                }
                @if visit.may(Right::Privacy) {
                    a.button href={ "/privacy/candidates/" (id) } { "Their data and erasure" }
                }
            }
            (card("Applications", "", applications))
        },
    ))
}

fn fields(stored: Option<&Candidate>) -> [Field; 4] {
    [
        text("firstName", "First name")
            .required()
            .maybe(stored.map(|candidate| &candidate.first_name)),
        text("lastName", "Last name")
            .maybe(stored.and_then(|candidate| candidate.last_name.as_ref())),
        field("email", "Email", Kind::Email)
            .required()
            .maybe(stored.map(|candidate| &candidate.email)),
        text("phone", "Phone").maybe(stored.and_then(|candidate| candidate.phone.as_ref())),
    ]
}

pub async fn edit(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    visit.require(Right::Recruit)?;
    let path = format!("candidates/{id}");
    let candidate: Candidate = visit.recruitment().get(&path).await?;
    let form = Form::new(
        &visit,
        &entry,
        format!("Edit {}", candidate.name()),
        "Save",
        &candidate.page(),
    );
    form.with(fields(Some(&candidate)))
        .editing(candidate.version)
        .submit(visit.recruitment(), &path)
        .await?;
    Ok(done(&candidate.page(), "Saved."))
}

async fn ask_about_duplicates(visit: &Visit, form: &Form, details: &Value) -> Result<(), Stop> {
    let likeness = json!({ "firstName": details["firstName"], "lastName": details["lastName"], "phone": details["phone"] });
    let warnings = form
        .duplicates(visit.recruitment(), "candidates", &likeness)
        .await?;
    let candidates = visit
        .candidates(warnings.iter().map(|warning| warning.id).collect())
        .await;
    form.ask_about(&warnings, |warning| {
        html! {
            "The candidate " (candidates.link(warning.id)) " has the same name and phone number"
            @if let Some(candidate) = candidates.get(warning.id) { ", and the email " (candidate.email) }
            ". If it is the same person, apply from their page."
        }
    })
}

/// Someone who has applied before is the same candidate. Other details than the stored ones are not
/// dropped unseen.
async fn known_or_new(
    visit: &Visit,
    entry: &Entry,
    form: &Form,
    details: &Value,
) -> Result<Uuid, Stop> {
    let api = visit.recruitment();
    let known = api
        .list::<Candidate>("candidates", json!({ "email": details["email"] }))
        .await
        .map_err(|trouble| form.refused(trouble))?;
    let Some(known) = known.items.first() else {
        ask_about_duplicates(visit, form, details).await?;
        let made = api
            .post::<Value>(
                "candidates",
                &format!("{}-candidate", entry.once()),
                details,
            )
            .await;
        return made
            .map(|made| id_in(&made))
            .map_err(|trouble| form.refused(trouble));
    };
    let stored = [
        ("firstName", Some(&known.first_name)),
        ("lastName", known.last_name.as_ref()),
        ("phone", known.phone.as_ref()),
    ];
    let differs = |(name, stored): &(&str, Option<&String>)| {
        details[name]
            .as_str()
            .is_some_and(|typed| stored.is_none_or(|stored| key(stored) != key(typed)))
    };
    if stored.iter().any(differs) {
        let theirs = joined([&Some(known.name()), &known.phone]);
        return Err(form.refuse(
            "email",
            &format!("is that of the candidate {theirs}; give those details, or edit that candidate first"),
        ));
    }
    Ok(known.id)
}

pub async fn apply(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Recruit)?;
    let known: Option<Candidate> = match entry.asked_id("candidate") {
        Some(id) => Some(visit.recruitment().get(&format!("candidates/{id}")).await?),
        None => None,
    };
    let open = visit
        .recruitment()
        .all::<Opening>("openings", json!({ "status": "Open" }))
        .await?;
    let option = |opening: &Opening| {
        (
            opening.id.to_string(),
            joined([&Some(opening.name()), &opening.department]),
        )
    };
    let blank = (open.len() != 1).then(|| (String::new(), "Choose one".to_owned()));
    let opening = field(
        "openingId",
        "Opening",
        Kind::Choice(blank.into_iter().chain(open.iter().map(option)).collect()),
    );
    let title = known.as_ref().map_or_else(
        || "Add a candidate".into(),
        |known| format!("An application by {}", known.name()),
    );
    let mut form = Form::new(&visit, &entry, title, "Add the application", "/hiring")
        .with([opening.required().value(entry.asked("openingId"))]);
    if open.is_empty() {
        form = form.intro(
            html! { "No opening is open. " a href="/hiring/openings/new" { "Add one first" } "." },
        );
    }
    let form = form.with(fields(None).into_iter().filter(|_| known.is_none()));

    let mut details = form.read().await?;
    let opening = details
        .as_object_mut()
        .and_then(|details| details.remove("openingId"));
    let candidate = match &known {
        Some(known) => known.id,
        None => known_or_new(&visit, &entry, &form, &details).await?,
    };
    let body = json!({ "openingId": opening, "candidateId": candidate });
    let application: Value = form
        .send(visit.recruitment(), Method::POST, "applications", &body)
        .await?;
    Ok(done(
        &format!("/hiring/applications/{}", id_in(&application)),
        "The application is in.",
    ))
}
