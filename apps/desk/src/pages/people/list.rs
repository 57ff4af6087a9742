//! The list of people, and the directory for those who may see no more.

use client::records::{DirectoryEntry, Employee};
use maud::{Markup, html};
use serde_json::json;

use super::{TABS, person::standing};
use crate::{
    entry::{Entry, link},
    lookup::Named,
    outcome::{Outcome, screen},
    rights::Right,
    view::{
        parts::{choice, date, filters, heading, items, joined, listing, person, tabs},
        words::{self, full_name},
    },
    visit::Visit,
};

/// The list and the export take the same.
pub const FILTERS: [&str; 7] = [
    "q",
    "status",
    "department",
    "asOf",
    "equipmentCleared",
    "startsBy",
    "leavesBy",
];
const STATUSES: [(&str, &str); 7] = [
    ("", "Any"),
    ("Active,OnLeave,Offboarding", "Employed"),
    ("Onboarding", ""),
    ("Active", ""),
    ("OnLeave", ""),
    ("Offboarding", ""),
    ("Terminated", ""),
];

async fn directory(visit: &Visit, entry: &Entry) -> Markup {
    let page = visit
        .employees()
        .list::<DirectoryEntry>("directory", entry.passed_on(&["q", "cursor"]))
        .await;
    let rows = listing(
        entry,
        &page,
        "Nobody is found.",
        &["Name", "Department", "~Manager"],
        |entry| {
            html! {
                td {
                    (person(Some(&format!("/org?at={}", entry.id)), &full_name(&entry.first_name, &entry.last_name), joined([&entry.job_title, &entry.email])))
                }
                td { (joined([&entry.department])) }
                td.extra { (joined([&entry.manager_name])) }
            }
        },
    );
    html! {
        (heading("People", "Who works here today.", html! {}))
        .card { (filters(entry, "Name, email, title or department", html! {})) (rows) }
    }
}

pub async fn page(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Directory)?;
    if !visit.may(Right::Read) {
        return Ok(screen("People", directory(&visit, &entry).await));
    }
    let soon = [("startsBy", "start"), ("leavesBy", "leave")]
        .into_iter()
        .find_map(|(name, verb)| Some((name, verb, entry.asked(name).parse().ok()?)));
    let chosen = entry.passed_on(&FILTERS);
    let mut query = entry.passed_on(&FILTERS);
    (query["cursor"], query["sort"]) = (
        json!(entry.asked("cursor")),
        json!(soon.is_none().then_some("name")),
    );
    let page = visit.employees().list::<Employee>("employees", query).await;
    let managers = visit
        .people(
            items(&page)
                .iter()
                .filter_map(|employee| employee.manager_id)
                .collect(),
        )
        .await;

    let if_none = if link("", &chosen).is_empty() {
        "There is nobody here yet."
    } else {
        "Nobody matches that."
    };
    let rows = listing(
        &entry,
        &page,
        if_none,
        &["Name", "~Department", "~Manager", "~Start", "Status"],
        |employee| {
            html! {
                td {
                    (person(Some(&employee.page()), &employee.name(), joined([&employee.job_title, &(!employee.erased).then(|| employee.employee_number.clone())])))
                }
                td.extra { (joined([&employee.department])) }
                td.extra { @if let Some(id) = employee.manager_id { (managers.link(id)) } }
                td.extra { (date(employee.start_date)) }
                td {
                    (standing(employee)) @if employee.last_day.is_some() { small { "Last day " (date(employee.last_day)) } }
                }
            }
        },
    );
    let others = html! {
        (choice(&entry, "status", "Status", &STATUSES))
        label { "Department" input name="department" value=(entry.asked("department")) size="12"; }
        label { "Employed on" input type="date" name="asOf" value=(entry.asked("asOf")); }
    };
    let actions = html! {
        a.button href=(link("/export/employees.xlsx", &chosen)) { "Export" }
        @if visit.may(Right::ChangePeople) { a.button.primary href="/people/new" { "Add a person" } }
    };
    let beneath = html! {
        @if let Some((_, verb, day)) = soon {
            "Those who " (verb) " by " (words::day(day)) ", soonest first. " a href="/people" { "Show everyone" }
        }
    };
    Ok(screen(
        "People",
        html! {
            (heading("People", beneath, actions))
            @if visit.may(Right::ChangePeople) { (tabs(&entry, &TABS)) }
            .card { (filters(&entry, "Name, number, email or title", others)) (rows) }
        },
    ))
}
