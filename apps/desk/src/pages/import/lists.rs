//! The lists in a report: its messages, its changes, who leaves or comes back, and whom the file
//! lacks.

use std::collections::BTreeMap;

use api_types::{
    common::FieldError,
    employees::EmployeeStatus,
    imports::{FieldChange, ImportReport},
};
use client::field_errors;
use maud::{Markup, html};
use uuid::Uuid;

use super::wording;
use crate::{
    view::parts::{date, table},
    words::{count, label, number},
};

pub const MAX_ROWS_SHOWN: usize = 1000;

/// A long table scrolls by itself, so that the rest of the page stays near. An empty one is left
/// out.
fn titled_table(title: &str, total: usize, shown: usize, table: Markup) -> Markup {
    html! {
        @if total > 0 {
            h3 {
                (title) " "
                span.hint {
                    (number(total))
                    @if shown < total {
                        ", of which the first " (number(shown)) " are shown"
                    }
                }
            }
            .scroll role="region" aria-label=(title) tabindex="0" { (table) }
        }
    }
}

/// Errors or warnings, in which equal ones have been folded into one.
pub fn messages(title: &str, messages: &[FieldError], total: usize) -> Markup {
    let shown = &messages[..messages.len().min(MAX_ROWS_SHOWN)];
    let rows = html! {
        @for message in shown {
            tr {
                td {
                    @if message.times() > 1 {
                        span.times { (count(message.times(), "row")) }
                        small { (field_errors::row_numbers(message)) }
                    } @else if let Some(row) = message.row {
                        (row)
                    }
                }
                td {
                    @if let Some(column) = &message.column {
                        (column)
                    }
                }
                td { (wording::message(message)) }
            }
        }
    };

    let table = table(&["Row", "Column", "What is wrong"], rows);
    titled_table(title, total, field_errors::total(shown), table)
}

fn record_name(report: &ImportReport, id: Uuid) -> &str {
    report.records.get(&id).map_or("", String::as_str)
}

/// Only the report of a dry run lists its changes.
fn listed_changes(report: &ImportReport) -> &[FieldChange] {
    report.changes.as_deref().unwrap_or_default()
}

pub fn changes(report: &ImportReport) -> Markup {
    let changes = listed_changes(report);
    let rows = html! {
        @for change in changes {
            tr {
                td {
                    @if let Some(row) = change.row {
                        (row)
                    }
                }
                td {
                    (record_name(report, change.id))
                    small { (label(&change.field)) }
                }
                td { (change.before.as_deref().unwrap_or("—")) }
                td {
                    (change.after.as_deref().unwrap_or("—"))
                    @if change.effective_on.is_some() {
                        small { "A plan, effective " (date(change.effective_on)) }
                    }
                }
            }
        }
    };

    let table = table(&["Row", "Record", "Before", "After"], rows);
    let total = report.change_count.unwrap_or_default();
    titled_table("Changes to stored records", total, changes.len(), table)
}

/// A person, and the row of the file that changes them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PersonRow {
    row: Option<usize>,
    id: Uuid,
}

/// The changes to one person's employment.
#[derive(Default)]
struct EmploymentChanges<'a> {
    status: Option<&'a FieldChange>,
    start_date: Option<&'a FieldChange>,
    last_day: Option<&'a FieldChange>,
}

fn new_value(change: Option<&FieldChange>) -> Option<&str> {
    change?.after.as_deref()
}

fn new_day(change: Option<&FieldChange>) -> Markup {
    date(new_value(change).and_then(|day| day.parse().ok()))
}

impl EmploymentChanges<'_> {
    fn describe_ending(&self) -> Option<Markup> {
        // Days are written year first, so they compare as texts.
        let is_new_or_earlier = |day: &FieldChange| {
            day.after.is_some() && (day.before.is_none() || day.after < day.before)
        };
        let is_terminated = new_value(self.status) == Some(EmployeeStatus::Terminated.as_str());
        if !is_terminated && !self.last_day.is_some_and(is_new_or_earlier) {
            return None;
        }

        Some(html! {
            @if new_value(self.last_day).is_some() {
                "Last day " (new_day(self.last_day))
            } @else {
                "Terminated"
            }
        })
    }

    fn describe_return(&self) -> Option<Markup> {
        let old_status = self.status.and_then(|status| status.before.as_deref());
        let had_left = old_status == Some(EmployeeStatus::Terminated.as_str());
        let loses_last_day = self.last_day.is_some_and(|day| day.after.is_none());

        if had_left && self.start_date.is_some() {
            Some(html! { "Rehired from " (new_day(self.start_date)) })
        } else if had_left {
            Some(html! { "Their termination is undone" })
        } else if loses_last_day {
            Some(html! { "Their last day is cancelled" })
        } else {
            None
        }
    }
}

/// Picks the endings and the returns out of the changes, where they would be easy to miss.
pub fn endings_and_returns(report: &ImportReport) -> Markup {
    let changes = listed_changes(report);
    let mut people: BTreeMap<PersonRow, EmploymentChanges<'_>> = BTreeMap::new();
    for change in changes {
        let person = PersonRow {
            row: change.row,
            id: change.id,
        };
        let employment = people.entry(person).or_default();
        match change.field.as_str() {
            "status" => employment.status = Some(change),
            "startDate" => employment.start_date = Some(change),
            "lastDay" => employment.last_day = Some(change),
            _ => {}
        }
    }

    let mut endings = Vec::new();
    let mut returns = Vec::new();
    for (person, employment) in &people {
        if let Some(description) = employment.describe_ending() {
            endings.push(person_cells(report, person, description));
        }
        if let Some(description) = employment.describe_return() {
            returns.push(person_cells(report, person, description));
        }
    }

    let total = report.change_count.unwrap_or_default();
    html! {
        (people_table("Employments that end", &endings))
        (people_table("People who come back or stay", &returns))
        @if changes.len() < total {
            p.notice.warning {
                "Only the first " (number(changes.len())) " of " (number(total))
                " changes are listed. More people than are shown here may leave or come back."
            }
        }
    }
}

fn person_cells(report: &ImportReport, person: &PersonRow, description: Markup) -> Markup {
    html! {
        td {
            @if let Some(row) = person.row {
                (row)
            }
        }
        td { (record_name(report, person.id)) }
        td { (description) }
    }
}

fn people_table(title: &str, people: &[Markup]) -> Markup {
    let rows = html! {
        @for cells in people {
            tr { (cells) }
        }
    };
    let table = table(&["Row", "Person", "What happens"], rows);
    titled_table(title, people.len(), people.len(), table)
}

/// In a sync: the people whom the file lacks.
pub fn missing_people(report: &ImportReport) -> Markup {
    let people = report.missing.as_deref().unwrap_or_default();
    let rows = html! {
        @for person in people {
            tr {
                td { (person.employee_number) }
                td {
                    a href={ "/people/" (person.id) } { (person.name) }
                }
            }
        }
    };

    let title = "Not in the file, and left as they are";
    let total = report.missing_count.unwrap_or_default();
    titled_table(
        title,
        total,
        people.len(),
        table(&["Number", "Person"], rows),
    )
}
