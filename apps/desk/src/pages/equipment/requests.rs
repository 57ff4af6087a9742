//! The queue of requests, and the starter kit that feeds it.

use axum::http::Method;
use client::records::{AssetRequest, StarterKit};
use maud::html;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{duplicates, hand_over, top};
use crate::{
    entry::Entry,
    form::{Form, Kind, field, people::written_by_id, text},
    outcome::{At, Outcome, Stop, done, screen},
    rights::Right,
    view::{
        parts::{badge, choice, date, items, joined, listing, person},
        words::from_today,
    },
    visit::Visit,
};

const QUEUE: &str = "/equipment/requests";
/// The asset service refuses a larger kit.
const MOST_CATEGORIES: usize = 50;

pub async fn queue(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Read)?;
    let status = Some(entry.asked("status"))
        .filter(|status| !status.is_empty())
        .unwrap_or("Pending");
    let page = visit
        .assets()
        .list::<AssetRequest>(
            "asset-requests",
            json!({ "status": status, "cursor": entry.asked("cursor") }),
        )
        .await;
    let people = visit
        .people(
            items(&page)
                .iter()
                .map(|request| request.employee_id)
                .collect(),
        )
        .await;
    let may_change = visit.may(Right::ChangeEquipment);
    let rows = listing(
        &entry,
        &page,
        "There is no such request.",
        &["For", "What", "~Asked on", ""],
        |request| {
            let starter = people
                .get(request.employee_id)
                .filter(|person| person.status == "Onboarding");
            let starts = starter
                .and_then(|starter| starter.start_date)
                .map(|day| format!("Starts {}", from_today(day, visit.today())));
            html! {
                td {
                    (person(Some(&format!("/people/{}", request.employee_id)), &people.name(request.employee_id), starts.unwrap_or_default()))
                }
                td { (request.category) small { (joined([&request.note, &request.reason])) } }
                td.extra { (date(Some(visit.day_of(request.created_at_utc)))) }
                td { .actions {
                    @if request.status == "Pending" && may_change {
                        (hand_over(&visit, request))
                        a.button.small href={ (QUEUE) "/" (request.id) "/reject" } { "Turn down" }
                    } @else {
                        (badge(&request.status))
                        @if may_change { a.button.small href={ (QUEUE) "/" (request.id) "/reopen" } { "Reopen" } }
                    }
                    @if let Some(asset) = request.asset_id { a href={ "/equipment/" (asset) } { "The asset" } }
                } }
            }
        },
    );
    let actions = html! {
        @if may_change {
            a.button href="/equipment/kit" { "Starter kit" } a.button href={ (QUEUE) "/new" } { "Add a request" }
        }
    };
    let statuses = ["Pending", "Fulfilled", "Rejected"].map(|status| (status, ""));
    Ok(screen(
        "Requests",
        html! {
            (top(&visit, &entry, actions))
            .card {
                form.filters action=(QUEUE) { (choice(&entry, "status", "Status", &statuses)) button { "Show" } } (rows)
            }
        },
    ))
}

pub async fn raise(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let person = written_by_id(&visit, entry.asked_id("person")).await?;
    let form = Form::new(
        &visit,
        &entry,
        "Request equipment",
        "Add the request",
        QUEUE,
    )
    .with([
        field("employeeId", "For", Kind::Person)
            .required()
            .value(person),
        text("category", "Category")
            .required()
            .hint("Such as Laptop or Phone"),
        field("note", "Note", Kind::Note),
    ]);
    let body = form.read().await?;
    duplicates::ask(&visit, &form, &Value::Null, &[body["category"].clone()]).await?;
    form.send::<Value>(visit.assets(), Method::POST, "asset-requests", &body)
        .await?;
    Ok(done(QUEUE, "The request is in the queue."))
}

/// A form about one request.
async fn form_for(
    visit: &Visit,
    entry: &Entry,
    id: Uuid,
    title: &str,
    button: &str,
) -> Result<Form, Stop> {
    visit.require(Right::ChangeEquipment)?;
    let request: AssetRequest = visit.assets().get(&format!("asset-requests/{id}")).await?;
    let whose = visit
        .people(vec![request.employee_id])
        .await
        .link(request.employee_id);
    Ok(Form::new(visit, entry, title, button, QUEUE)
        .intro(html! { (request.category) " for " (whose) "." }))
}

pub async fn reject(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let form = form_for(&visit, &entry, id, "Turn a request down", "Turn it down").await?;
    let form = form.with([field("reason", "Reason", Kind::Note)]);
    form.submit(visit.assets(), &format!("asset-requests/{id}/reject"))
        .await?;
    Ok(done(QUEUE, "The request is turned down."))
}

pub async fn reopen(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let form = form_for(&visit, &entry, id, "Reopen a request", "Reopen it").await?;
    form.submit(visit.assets(), &format!("asset-requests/{id}/reopen"))
        .await?;
    Ok(done(QUEUE, "The request is in the queue again."))
}

pub async fn starter_kit(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let kit: StarterKit = visit.assets().get("starter-kit").await?;
    let form = Form::new(&visit, &entry, "The starter kit", "Save", QUEUE)
        .intro("One of each is requested for everyone who is hired, rehired or added with a future start.")
        .with([field("categories", "Categories", Kind::List)
            .value(kit.categories.join(", "))
            .hint("With commas between. Leave it blank for no kit.")])
        .editing(kit.version);
    if let Some(categories) = form.read().await?.get("categories") {
        let categories = categories.as_array().cloned().unwrap_or_default();
        let is_new = |category: &&Value| !kit.categories.iter().any(|known| *category == known);
        let added = Vec::from_iter(
            categories
                .iter()
                .filter(is_new)
                .take(MOST_CATEGORIES)
                .cloned(),
        );
        duplicates::ask(&visit, &form, &Value::Null, &added).await?;
        let body = json!({ "categories": categories });
        form.send::<Value>(visit.assets(), Method::PUT, "starter-kit", &body)
            .await?;
    }
    Ok(done(QUEUE, "The starter kit is saved."))
}
