//! Openings.

use axum::http::Method;
use client::records::{HiringReport, Opening};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{board::board, top};
use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, text},
    lookup::Named,
    outcome::{At, Outcome, done, half_done, screen},
    rights::Right,
    trouble::Trouble,
    view::{
        parts::{self, back, badge, choice, filters, heading, joined, listing, or_missing},
        words::{explain, label, number},
    },
    visit::Visit,
};

const STATUSES: [(&str, &str); 6] = [
    ("", "Any"),
    ("Draft", ""),
    ("Open", ""),
    ("OnHold", ""),
    ("Filled", ""),
    ("Cancelled", ""),
];

fn seats(opening: &Opening) -> String {
    format!("{} of {} hired", opening.hired, opening.headcount)
}

pub async fn list(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Recruit)?;
    let page = visit
        .recruitment()
        .list::<Opening>("openings", entry.passed_on(&["q", "status", "cursor"]))
        .await;
    let rows = listing(
        &entry,
        &page,
        "There is no such opening.",
        &["Opening", "Seats", "Status"],
        |opening| {
            html! {
                td { a href=(opening.page()) { (opening.title) } small { (joined([&opening.department])) } }
                td { (seats(opening)) }
                td { (badge(&opening.status)) }
            }
        },
    );
    let search = filters(
        &entry,
        "Title or department",
        choice(&entry, "status", "Status", &STATUSES),
    );
    Ok(screen(
        "Openings",
        html! { (top(&entry)) .card { (search) (rows) } },
    ))
}

pub async fn page(visit: Visit, At(id): At<Uuid>) -> Outcome {
    visit.require(Right::Recruit)?;
    let path = format!("openings/{id}");
    let (opening, board) = tokio::join!(
        visit.recruitment().get::<Opening>(&path),
        board(&visit, Some(id), "")
    );
    let opening = opening?;
    let page = opening.page();
    let is = |statuses: &[&str]| statuses.contains(&opening.status.as_str());
    Ok(screen(
        &opening.title,
        html! {
            (back("/hiring/openings", "Openings"))
            (heading(&opening.title, html! {
                (joined([&opening.department, &Some(seats(&opening))])) " " (badge(&opening.status))
            }, html! {}))
            .actions.toolbar {
                @if is(&["Open"]) { a.button.primary href={ "/hiring/apply?openingId=" (id) } { "Add a candidate" } }
                @if is(&["Draft", "OnHold"]) { (parts::step(&format!("{page}/publish"), "Publish", None, true)) }
                @if is(&["Open"]) { (parts::step(&format!("{page}/hold"), "Put on hold", None, false)) }
                a.button href={ (page) "/edit" } { "Edit" }
                @if is(&["Draft", "Open", "OnHold"]) { a.button href={ (page) "/cancel" } { "Cancel the opening" } }
                a.button href={ "/hiring/applications?openingId=" (id) } { "All applications" }
            }
            (board)
        },
    ))
}

fn fields(stored: Option<&Opening>) -> [Field; 3] {
    [
        text("title", "Job title")
            .required()
            .maybe(stored.map(|opening| &opening.title)),
        text("department", "Department")
            .maybe(stored.and_then(|opening| opening.department.as_ref())),
        field("headcount", "People to hire", Kind::Count)
            .required()
            .value(stored.map_or(1, |opening| opening.headcount)),
    ]
}

pub async fn create(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Recruit)?;
    let form = Form::new(
        &visit,
        &entry,
        "Add an opening",
        "Add the opening",
        "/hiring/openings",
    )
    .with(fields(None))
    .with([field("isOpen", "Open it to candidates now", Kind::Tick).value(true)]);
    let mut body = form.read().await?;
    let is_open = body.as_object_mut().and_then(|body| body.remove("isOpen")) == Some(json!(true));
    let opening: Opening = form
        .send(visit.recruitment(), Method::POST, "openings", &body)
        .await?;
    if !is_open {
        return Ok(done(&opening.page(), "The opening is saved as a draft."));
    }
    let path = format!("openings/{}/publish", opening.id);
    let key = format!("{}-publish", entry.once());
    Ok(
        match visit
            .recruitment()
            .post::<Value>(&path, &key, &json!({}))
            .await
        {
            Ok(_) => done(&opening.page(), "The opening is open."),
            Err(trouble) => half_done(
                &opening.page(),
                format!(
                    "The opening is saved, but not published. {}",
                    explain(&trouble)
                ),
            ),
        },
    )
}

async fn if_cancelled(visit: &Visit, id: Uuid) -> Markup {
    const LIVE: [&str; 5] = [
        "Applied",
        "Screening",
        "Interviewing",
        "Offered",
        "OfferAccepted",
    ];
    let report = visit
        .recruitment()
        .report::<HiringReport>("hiring", json!({ "openingId": id }))
        .await;
    html! {
        p { "It then makes no more offers or hires, and cannot be opened again. To pause it, put it on hold instead." }
        (or_missing(&report, |report| {
            let live = Vec::from_iter(LIVE.iter().map(|stage| (stage, report.stages.get(*stage).copied().unwrap_or_default())).filter(|(_, count)| *count > 0));
            html! {
                @if live.is_empty() {
                    p { "It has no live application." }
                } @else {
                    p { "These applications can then lead to no hire:" }
                    ul { @for (stage, count) in live { li { (label(stage)) ": " (number(count)) } } }
                }
            }
        }))
    }
}

pub async fn step(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    visit.require(Right::Recruit)?;
    let path = format!("openings/{id}");
    let opening: Opening = visit.recruitment().get(&path).await?;
    let form = |verb: &str, button: &str| {
        Form::new(
            &visit,
            &entry,
            format!("{verb} {}", opening.title),
            button,
            &opening.page(),
        )
    };
    let (form, news) = match step.as_str() {
        "edit" => (
            form("Edit", "Save")
                .with(fields(Some(&opening)))
                .editing(opening.version),
            "Saved.",
        ),
        "publish" => (form("Publish", "Publish"), "The opening is open."),
        "hold" => (form("Hold", "Put on hold"), "The opening is on hold."),
        "cancel" => (
            form("Cancel", "Cancel the opening")
                .intro(if_cancelled(&visit, id).await)
                .grave(),
            "The opening is cancelled.",
        ),
        _ => return Err(Trouble::not_found().into()),
    };
    form.submit(
        visit.recruitment(),
        &if step == "edit" {
            path
        } else {
            format!("{path}/{step}")
        },
    )
    .await?;
    Ok(done(&opening.page(), news))
}
