//! The lists of assets: all of them, and those that leavers owe.

use client::records::{Asset, Outstanding};
use maud::html;
use serde_json::json;

use super::{due, owed, top};
use crate::{
    entry::{Entry, link},
    outcome::{Outcome, screen},
    rights::Right,
    view::{
        parts::{badge, choice, date, filters, items, joined, listing, person},
        words::from_today,
    },
    visit::Visit,
};

/// The list and the export take the same.
pub const FILTERS: [&str; 4] = ["q", "status", "category", "overdue"];
const STATUSES: [(&str, &str); 7] = [
    ("", "Any"),
    ("Available", ""),
    ("Assigned", ""),
    ("Unavailable", ""),
    ("Damaged", ""),
    ("Lost", ""),
    ("Retired", ""),
];

pub async fn page(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Read)?;
    let chosen = entry.passed_on(&FILTERS);
    let mut query = entry.passed_on(&FILTERS);
    query["cursor"] = json!(entry.asked("cursor"));
    let page = visit.assets().list::<Asset>("assets", query).await;
    let holders = visit
        .people(
            items(&page)
                .iter()
                .filter_map(|asset| asset.holder_id)
                .collect(),
        )
        .await;

    let if_none = if link("", &chosen).is_empty() {
        "There is no equipment yet."
    } else {
        "Nothing matches that."
    };
    let rows = listing(
        &entry,
        &page,
        if_none,
        &["Asset", "~Category", "~Location", "Holder", "Status"],
        |asset| {
            html! {
                td { a href={ "/equipment/" (asset.id) } { (asset.tag) } small { (asset.name) } }
                td.extra { (asset.category) }
                td.extra { (joined([&asset.location])) }
                td { @if let Some(id) = asset.holder_id { (holders.link(id)) small { (due(&visit, asset)) } } }
                td { (badge(&asset.status)) }
            }
        },
    );
    let others = html! {
        (choice(&entry, "status", "Status", &STATUSES))
        label { "Category" input name="category" value=(entry.asked("category")) size="12"; }
        (choice(&entry, "overdue", "Due", &[("", "Any time"), ("true", "Overdue")]))
    };
    let actions = html! {
        a.button href=(link("/export/assets.xlsx", &chosen)) { "Export" }
        @if visit.may(Right::ChangeEquipment) { a.button href="/equipment/new" { "Add an asset" } }
    };
    Ok(screen(
        "Equipment",
        html! {
            (top(&visit, &entry, actions))
            .card { (filters(&entry, "Tag, name, serial number or holder", others)) (rows) }
        },
    ))
}

pub async fn owed_by_leavers(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Read)?;
    let page = visit
        .assets()
        .list::<Outstanding>(
            "reports/outstanding",
            entry.passed_on(&["upcoming", "cursor"]),
        )
        .await;
    let people = visit
        .people(
            items(&page)
                .iter()
                .map(|leaver| leaver.employee_id)
                .collect(),
        )
        .await;
    let rows = listing(
        &entry,
        &page,
        "No leaver owes anything.",
        &["Leaver", "~Last day", "Owes"],
        |leaver| {
            html! {
                td {
                    (person(Some(&format!("/people/{}", leaver.employee_id)), &people.name(leaver.employee_id), &leaver.employee_number))
                }
                td.extra {
                    (date(leaver.last_day)) @if let Some(day) = leaver.last_day {
                        small { (from_today(day, visit.today())) }
                    }
                }
                td { (owed(&visit, &leaver.assets)) }
            }
        },
    );
    let whose = [
        ("", "Those who have left"),
        ("true", "Also those about to leave"),
    ];
    Ok(screen(
        "Owed by leavers",
        html! {
            (top(&visit, &entry, html! {}))
            .card {
                form.filters action=(entry.path) { (choice(&entry, "upcoming", "Leavers", &whose)) button { "Show" } }
                (rows)
            }
        },
    ))
}
