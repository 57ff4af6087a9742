//! What can happen to one asset.

use axum::http::Method;
use client::records::{Asset, Custody};
use maud::html;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, open_choice},
    outcome::{At, Outcome, done},
    rights::Right,
    trouble::Trouble,
    visit::Visit,
};

pub fn offered(asset: &Asset) -> impl Iterator<Item = (&'static str, &'static str)> {
    const STEPS: [(&str, &str, &[&str]); 8] = [
        ("assign", "Check out", &["Available"]),
        ("return", "Check in", &["Assigned"]),
        ("transfer", "Transfer", &["Assigned"]),
        ("withhold", "Send to repair", &["Available"]),
        (
            "restore",
            "Put back in stock",
            &["Lost", "Damaged", "Unavailable", "Retired"],
        ),
        (
            "report",
            "Report loss or damage",
            &["Available", "Assigned", "Unavailable"],
        ),
        (
            "retire",
            "Retire",
            &["Available", "Assigned", "Unavailable", "Lost", "Damaged"],
        ),
        (
            "void",
            "Void the record",
            &["Available", "Unavailable", "Lost", "Damaged", "Retired"],
        ),
    ];
    let steps = STEPS
        .into_iter()
        .filter(|(.., from)| from.contains(&asset.status.as_str()));
    steps
        .map(|(step, name, _)| (step, name))
        .chain([("edit", "Edit")])
        .filter(|_| !asset.voided)
}

pub fn check_in_fields() -> [Field; 2] {
    [
        field("returnedOn", "Came back on", Kind::Date).hint("Only if that was before today."),
        field(
            "mistake",
            "The check-out was a mistake: they never had it",
            Kind::Tick,
        )
        .hint("Their request for it is then waiting again."),
    ]
}

/// What the news of a check-in adds.
pub fn if_a_mistake(body: &Value) -> &'static str {
    if body["mistake"] == true {
        " The check-out is taken back, and any request that it met is waiting again."
    } else {
        ""
    }
}

pub async fn step(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let asset: Asset = visit.assets().get(&format!("assets/{id}")).await?;
    let answerable = asset.holder_id.or(asset.lost_by_id);
    let people = visit.people(Vec::from_iter(answerable)).await;
    let page = format!("/equipment/{id}");
    let intro = html! {
        p {
            (asset.name)
            @if let Some(holder) = asset.holder_id { ", held by " (people.link(holder)) }
            @if let Some(loser) = asset.lost_by_id { ", lost by " (people.link(loser)) ", who then no longer answers for it" }
            "."
        }
        @if step == "transfer" {
            p {
                "If it was checked out to the wrong person, " a href={ (page) "/return" } { "check it in as a mistake" }
                " instead, so that their request is waiting again."
            }
        }
        @if step == "undo-return" {
            p { "This is for an asset that never came back. Its last holder has it again, and is not cleared if they have left." }
        }
        @if step == "void" {
            p {
                "This is for a record that should never have existed, such as an asset that was entered twice. It leaves "
                "every list and report, with its custody, and its tag becomes free. " strong { "It cannot be undone." }
                " For an asset that the company had, use Retire."
            }
        }
    };
    let form = |verb: &str| {
        Form::new(
            &visit,
            &entry,
            format!("{verb}: {}", asset.tag),
            verb,
            &page,
        )
        .intro(&intro)
    };
    let handover = || {
        [
            field("employeeId", "To", Kind::Person)
                .required()
                .focused(true),
            field("dueOn", "Due back on", Kind::Date),
            field("assignedOn", "Handed over on", Kind::Date)
                .hint("Only if that was before today."),
        ]
    };
    let note = |name: &str, label: &str| field(name, label, Kind::Note);
    let kept = field(
        "keptByHolder",
        "The holder keeps it, and owes nothing for it",
        Kind::Tick,
    );
    let (form, news) = match step.as_str() {
        "assign" => (form("Check out").with(handover()), "Checked out."),
        "transfer" => (form("Transfer").with(handover()), "Transferred."),
        "undo-return" => (form("Undo the check-in"), "Its last holder has it again."),
        "return" => (form("Check in").with(check_in_fields()), "Checked in."),
        "withhold" => (
            form("Send to repair").with([note("note", "Note")
                .hint("Also for what is being set up, or is installed somewhere.")]),
            "It is out of use.",
        ),
        "restore" => (form("Put back in stock"), "It is back in stock."),
        "report" => (
            form("Report").with([
                open_choice(
                    "condition",
                    "It is",
                    &[("Lost", "Lost"), ("Damaged", "Damaged")],
                ),
                note("note", "What happened"),
            ]),
            "Reported.",
        ),
        "retire" => (
            form("Retire")
                .with(
                    (asset.status == "Assigned" || entry.sent("keptByHolder").is_some())
                        .then_some(kept.required()),
                )
                .with([note("reason", "Reason")])
                .grave(),
            "Retired.",
        ),
        "void" => (
            form("Void the record")
                .with([note("reason", "Reason").required()])
                .grave(),
            "The record is voided.",
        ),
        _ => return Err(Trouble::not_found().into()),
    };
    let form = form.on_version(asset.version);
    let body = form.read().await?;
    form.send::<Value>(
        visit.assets(),
        Method::POST,
        &format!("assets/{id}/{step}"),
        &body,
    )
    .await?;
    Ok(done(&page, format!("{news}{}", if_a_mistake(&body))))
}

pub async fn correct_custody(
    visit: Visit,
    entry: Entry,
    At((id, version)): At<(Uuid, i64)>,
) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let custodies = visit
        .assets()
        .all::<Custody>(&format!("assets/{id}/history"), json!({}))
        .await?;
    let custody = custodies
        .into_iter()
        .find(|custody| custody.version == version)
        .ok_or_else(Trouble::not_found)?;
    let holder = visit
        .people(vec![custody.employee_id])
        .await
        .link(custody.employee_id);
    let page = format!("/equipment/{id}");
    let form = Form::new(&visit, &entry, "Correct a custody’s days", "Save", &page)
        .intro(html! { "Held by " (holder) "." })
        .with([field("assignedOn", "Handed over on", Kind::Date)
            .required()
            .value(custody.assigned_on)])
        .with(custody.ended_on.map(|day| {
            field("endedOn", "Ended on", Kind::Date)
                .required()
                .value(day)
        }));
    let mut body = form.read().await?;
    body["custodyVersion"] = json!(version);
    form.send::<Value>(
        visit.assets(),
        Method::POST,
        &format!("assets/{id}/correct-custody"),
        &body,
    )
    .await?;
    Ok(done(&page, "Saved."))
}
