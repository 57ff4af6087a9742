//! The list of people, and the directory for those who may see no more.

use api_types::employees::{DirectoryEntry, Employee, EmployeeSort};
use maud::{Markup, html};
use serde_json::json;

use super::parts::{TABS, status_badges};
use crate::{
    api::query_pairs,
    context::RequestContext,
    input::{RequestInput, link},
    lookup::{Lookup, Named},
    permission::Permission,
    response::{PageResult, render},
    view::parts::{
        date, filter_select, heading, items, joined, listing, person, search_form, tabs,
    },
    words::{self, full_name},
};

/// The query parameters that the list and its export pass on to the service.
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

fn directory_row(entry: &DirectoryEntry) -> Markup {
    let chart_url = format!("/org?at={}", entry.id);
    let name = full_name(&entry.first_name, entry.last_name.as_deref());
    html! {
        td { (person(Some(&chart_url), &name, joined([&entry.job_title, &entry.email]))) }
        td { (joined([&entry.department])) }
        td.extra { (joined([&entry.manager_name])) }
    }
}

async fn directory(context: &RequestContext, input: &RequestInput) -> Markup {
    let query = input.params_as_query(&["q", "cursor"]);
    let page = context.employees().list("directory", query).await;
    let headers = ["Name", "Department", "~Manager"];
    html! {
        (heading("People", "Who works here today.", html! {}))
        .card {
            (search_form(input, "Name, email, title or department", html! {}))
            (listing(input, &page, "Nobody is found.", &headers, directory_row))
        }
    }
}

fn employee_row(employee: &Employee, managers: &Lookup<Employee>) -> Markup {
    let number = (!employee.erased).then(|| employee.employee_number.clone());
    let subtitle = joined([&employee.job_title, &number]);
    html! {
        td { (person(Some(&employee.page_url()), &employee.name(), subtitle)) }
        td.extra { (joined([&employee.department])) }
        td.extra {
            @if let Some(id) = employee.manager_id {
                (managers.link(id))
            }
        }
        td.extra { (date(employee.start_date)) }
        td {
            (status_badges(employee))
            @if employee.last_day.is_some() {
                small { "Last day " (date(employee.last_day)) }
            }
        }
    }
}

/// The subtitle of a list of those who start or leave soon, if the query asks for one.
fn upcoming_subtitle(input: &RequestInput) -> Option<Markup> {
    for (param, verb) in [("startsBy", "start"), ("leavesBy", "leave")] {
        if let Ok(day) = input.param(param).parse() {
            return Some(html! {
                "Those who " (verb) " by " (words::day(day)) ", soonest first. "
                a href="/people" { "Show everyone" }
            });
        }
    }
    None
}

pub async fn page(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Directory)?;

    if !context.may(Permission::Read) {
        return Ok(render("People", directory(&context, &input).await));
    }

    let upcoming = upcoming_subtitle(&input);
    let filters = input.params_as_query(&FILTERS);
    let mut query = filters.clone();
    query["cursor"] = json!(input.param("cursor"));
    if upcoming.is_none() {
        query["sort"] = json!(EmployeeSort::Name);
    }

    let page = context
        .employees()
        .list::<Employee>("employees", query)
        .await;
    let manager_ids = items(&page).iter().filter_map(|row| row.manager_id);
    let managers = context.people(manager_ids.collect()).await;

    let empty_text = if query_pairs(&filters).is_empty() {
        "There is nobody here yet."
    } else {
        "Nobody matches that."
    };

    let headers = ["Name", "~Department", "~Manager", "~Start", "Status"];
    let rows = listing(&input, &page, empty_text, &headers, |employee| {
        employee_row(employee, &managers)
    });
    let other_filters = html! {
        (filter_select(&input, "status", "Status", &STATUSES))
        label {
            "Department"
            input name="department" value=(input.param("department")) size="12";
        }
        label {
            "Employed on"
            input type="date" name="asOf" value=(input.param("asOf"));
        }
    };

    let actions = html! {
        a.button href=(link("/export/employees.xlsx", &filters)) { "Export" }
        @if context.may(Permission::ChangePeople) {
            a.button.primary href="/people/new" { "Add a person" }
        }
    };

    let body = html! {
        (heading("People", upcoming.unwrap_or_default(), actions))
        @if context.may(Permission::ChangePeople) {
            (tabs(&input, &TABS))
        }
        .card {
            (search_form(&input, "Name, number, email or title", other_filters))
            (rows)
        }
    };

    Ok(render("People", body))
}
