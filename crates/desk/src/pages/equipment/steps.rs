//! What can happen to one asset.

use client::records::Asset;
use maud::html;
use uuid::Uuid;

use crate::{
    entry::Entry,
    form::{Form, Kind, field},
    outcome::{At, Outcome, done},
    rights::Right,
    trouble::Trouble,
    visit::Visit,
};

pub fn offered(asset: &Asset) -> impl Iterator<Item = (&'static str, &'static str)> {
    const STEPS: [(&str, &str, &[&str]); 7] = [
        ("assign", "Check out", &["Available"]),
        ("return", "Check in", &["Assigned"]),
        ("transfer", "Transfer", &["Assigned"]),
        ("withhold", "Send to repair", &["Available"]),
        ("restore", "Put back in stock", &["Lost", "Damaged", "Unavailable"]),
        ("report", "Report loss or damage", &["Available", "Assigned", "Unavailable"]),
        ("retire", "Retire", &["Available", "Assigned", "Unavailable", "Lost", "Damaged"]),
    ];
    let steps = STEPS.into_iter().filter(|(.., from)| from.contains(&asset.status.as_str()));
    steps.map(|(step, name, _)| (step, name)).chain([("edit", "Edit")])
}

pub async fn step(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    visit.require(Right::ChangeEquipment)?;
    let asset: Asset = visit.assets().get(&format!("assets/{id}")).await?;
    let (holders, page) = (visit.people(asset.holder_id.into_iter().collect()).await, format!("/equipment/{id}"));
    let intro =
        html! { (asset.name) @if let Some(holder) = asset.holder_id { ", held by " (holders.link(holder)) } "." };
    let form = |verb: &str| Form::new(&visit, &entry, format!("{verb}: {}", asset.tag), verb, &page).intro(&intro);
    let handover = || {
        [
            field("employeeId", "To", Kind::Person).required().focused(true),
            field("dueOn", "Due back on", Kind::Date),
            field("assignedOn", "Handed over on", Kind::Date).hint("Only if that was before today."),
        ]
    };
    let note = |name: &str, label: &str| field(name, label, Kind::Note);
    let conditions = ["Lost", "Damaged"].map(|condition| (condition.to_owned(), condition.to_owned()));
    let kept = field("keptByHolder", "The holder keeps it, and owes nothing for it", Kind::Tick);
    let (form, news) = match step.as_str() {
        "assign" => (form("Check out").with(handover()), "Checked out."),
        "transfer" => (form("Transfer").with(handover()), "Transferred."),
        "return" => (form("Check in"), "Checked in."),
        "withhold" => (
            form("Send to repair")
                .with([note("note", "Note").hint("Also for what is being set up, or is installed somewhere.")]),
            "It is out of use.",
        ),
        "restore" => (form("Put back in stock"), "It is back in stock."),
        "report" => (
            form("Report").with([
                field("condition", "It is", Kind::Choice(conditions.into())).required(),
                note("note", "What happened"),
            ]),
            "Reported.",
        ),
        "retire" => (
            form("Retire")
                .with((asset.status == "Assigned" || entry.sent("keptByHolder").is_some()).then_some(kept.required()))
                .with([note("reason", "Reason")])
                .grave(),
            "Retired.",
        ),
        _ => return Err(Trouble::not_found().into()),
    };
    form.on_version(asset.version).submit(visit.assets(), &format!("assets/{id}/{step}")).await?;
    Ok(done(&page, news))
}
