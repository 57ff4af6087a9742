//! The lists in a report: its messages, its changes, who leaves or comes back, and whom the file
//! lacks.

use std::collections::BTreeMap;

use client::{
    records::{FieldChange, FieldError, ImportReport},
    remarks,
};
use maud::{Markup, html};
use uuid::Uuid;

use super::wording;
use crate::view::{
    parts::{date, table},
    words::{count, label, number},
};

pub const MOST_SHOWN: usize = 1000;

/// A long table scrolls by itself, so that the rest of the page stays near.
fn rows(title: &str, all: u64, shown: u64, table: Markup) -> Markup {
    html! {
        @if all > 0 {
            h3 {
                (title) " " span.hint {
                    (number(all)) @if shown < all { ", of which the first " (number(shown)) " are shown" }
                }
            }
            .scroll role="region" aria-label=(title) tabindex="0" { (table) }
        }
    }
}

/// The messages must be folded.
pub fn faults(title: &str, faults: &[FieldError], all: u64) -> Markup {
    let faults = &faults[..faults.len().min(MOST_SHOWN)];
    let body = html! {
        @for fault in faults { tr {
            td {
                @if fault.times() > 1 {
                    span.times { (count(fault.times(), "row")) } small { (remarks::row_numbers(fault)) }
                } @else if let Some(row) = fault.row { (row) }
            }
            td { @if let Some(column) = &fault.column { (column) } }
            td { (wording::message(fault)) }
        } }
    };
    rows(
        title,
        all,
        remarks::total(faults),
        table(&["Row", "Column", "What is wrong"], body),
    )
}

fn name_of(report: &ImportReport, id: Uuid) -> &str {
    report.records.get(&id).map_or("", String::as_str)
}

pub fn changes(report: &ImportReport) -> Markup {
    let body = html! {
        @for change in &report.changes { tr {
            td { @if let Some(row) = change.row { (row) } }
            td { (name_of(report, change.id)) small { (label(&change.field)) } }
            td { (change.before.as_deref().unwrap_or("—")) }
            td {
                (change.after.as_deref().unwrap_or("—"))
                @if change.effective_on.is_some() { small { "A plan, effective " (date(change.effective_on)) } }
            }
        } }
    };
    let table = table(&["Row", "Record", "Before", "After"], body);
    rows(
        "Changes to stored records",
        report.change_count,
        report.changes.len() as u64,
        table,
    )
}

/// The changes to one person's employment.
#[derive(Default)]
struct Employment<'a> {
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

impl Employment<'_> {
    fn had_left(&self) -> bool {
        self.status
            .is_some_and(|status| status.before.as_deref() == Some("Terminated"))
    }

    fn ending(&self) -> Option<Markup> {
        // Days are written year first, so they compare as texts.
        let is_new_or_earlier = |day: &FieldChange| {
            day.after.is_some() && (day.before.is_none() || day.after < day.before)
        };
        let gets_last_day = self.last_day.is_some_and(is_new_or_earlier);
        let is_ending = new_value(self.status) == Some("Terminated") || gets_last_day;
        is_ending.then(|| {
            html! {
                @if new_value(self.last_day).is_some() { "Last day " (new_day(self.last_day)) } @else { "Terminated" }
            }
        })
    }

    fn coming_back(&self) -> Option<Markup> {
        let loses_last_day = self
            .last_day
            .is_some_and(|last_day| last_day.after.is_none());
        match (self.had_left(), self.start_date) {
            (true, Some(_)) => Some(html! { "Rehired from " (new_day(self.start_date)) }),
            (true, None) => Some(html! { "Their termination is undone" }),
            (false, _) => loses_last_day.then(|| html! { "Their last day is cancelled" }),
        }
    }
}

/// Picks the endings and the returns out of the changes, where they would be easy to miss.
pub fn endings_and_returns(report: &ImportReport) -> Markup {
    let mut people: BTreeMap<(Option<u64>, Uuid), Employment<'_>> = BTreeMap::new();
    for change in &report.changes {
        let employment = people.entry((change.row, change.id)).or_default();
        match change.field.as_str() {
            "status" => employment.status = Some(change),
            "startDate" => employment.start_date = Some(change),
            "lastDay" => employment.last_day = Some(change),
            _ => {}
        }
    }
    let list = |title: &str, event: &dyn Fn(&Employment<'_>) -> Option<Markup>| {
        let found: Vec<_> = people
            .iter()
            .filter_map(|(who, employment)| Some((who, event(employment)?)))
            .collect();
        let body = html! {
            @for ((row, id), event) in &found { tr {
                td { @if let Some(row) = row { (row) } }
                td { (name_of(report, *id)) }
                td { (event) }
            } }
        };
        rows(
            title,
            found.len() as u64,
            found.len() as u64,
            table(&["Row", "Person", "What happens"], body),
        )
    };
    html! {
        (list("Employments that end", &|employment| employment.ending()))
        (list("People who come back or stay", &|employment| employment.coming_back()))
        @if (report.changes.len() as u64) < report.change_count {
            p.notice.warning {
                "Only the first " (number(report.changes.len() as u64)) " of " (number(report.change_count))
                " changes are listed. More people than are shown here may leave or come back."
            }
        }
    }
}

pub fn missing(report: &ImportReport) -> Markup {
    let body = html! {
        @for person in &report.missing { tr {
            td { @if let Some(number) = &person.employee_number { (number) } }
            td { a href={ "/people/" (person.id) } { (person.name) } }
        } }
    };
    let title = "Not in the file, and left as they are";
    let shown = report.missing.len() as u64;
    rows(
        title,
        report.missing_count,
        shown,
        table(&["Number", "Person"], body),
    )
}
