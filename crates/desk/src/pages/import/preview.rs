//! What an import would do, and what it did.

use client::records::{FieldChange, FieldError, ImportReport};
use maud::{Markup, html};

use super::uploads::{Check, Kind};
use crate::{
    trouble::Trouble,
    view::{
        parts::{card, table},
        words::{about, count, explain, label, number},
    },
};

const MOST_SHOWN: usize = 1000;

/// A long table scrolls by itself, so that the rest of the page stays near.
fn rows(title: &str, all: u64, shown: usize, table: Markup) -> Markup {
    html! {
        @if all > 0 {
            h3 {
                (title) " " span.hint {
                    (number(all)) @if (shown as u64) < all {
                        ", of which the first " (number(shown as u64)) " are shown"
                    }
                }
            }
            .scroll role="region" aria-label=(title) tabindex="0" { (table) }
        }
    }
}

fn faults(title: &str, faults: &[FieldError], all: u64) -> Markup {
    rows(
        title,
        all,
        faults.len().min(MOST_SHOWN),
        table(
            &["Row", "Column", "What is wrong"],
            html! {
                @for fault in faults.iter().take(MOST_SHOWN) { tr {
                    td { @if let Some(row) = fault.row { (row) } }
                    td { @if let Some(column) = &fault.column { (column) } }
                    td { (about(&label(&fault.field), &fault.message)) }
                } }
            },
        ),
    )
}

fn changes(report: &ImportReport) -> Markup {
    let row = |change: &FieldChange| {
        html! {
            td { @if let Some(row) = change.row { (row) } }
            td { (report.records.get(&change.id).map_or("", String::as_str)) small { (label(&change.field)) } }
            td { (change.before.as_deref().unwrap_or("—")) }
            td { (change.after.as_deref().unwrap_or("—")) }
        }
    };
    let body = html! { @for change in &report.changes { tr { (row(change)) } } };
    rows(
        "Changes to stored records",
        report.change_count,
        report.changes.len(),
        table(&["Row", "Record", "Before", "After"], body),
    )
}

fn outcome(report: &ImportReport, names: [&str; 4]) -> Markup {
    html! {
        dl.figures { @for (name, rows) in names.into_iter().zip([report.created, report.updated, report.unchanged, report.skipped]) {
            div { dt { (name) } dd { (number(rows)) } }
        } }
        (faults("Errors", &report.errors, report.errors.len() as u64))
        (faults("Warnings", &report.warnings, report.warning_count))
        (changes(report))
    }
}

fn refusal(start: &str, trouble: &Trouble) -> Markup {
    html! {
        @match trouble {
            Trouble::Refused(refusal) if refusal.errors.iter().any(|error| error.row.is_some()) => {
                p.notice.bad role="alert" { (start) }
                (faults("Errors", &refusal.errors, refusal.errors.len() as u64))
            }
            _ => p.notice.bad role="alert" { (start) " " (explain(trouble)) },
        }
    }
}

pub fn before(check: &Check) -> Markup {
    card(
        "Preview",
        "Nothing has been changed yet",
        html! {
            @match &check.setback {
                Some(trouble @ Trouble::Down(_)) => (refusal("It is not known whether the import went through. Confirm it again; it will count once.", trouble)),
                Some(trouble) => (refusal("Nothing was imported.", trouble)),
                None => {}
            }
            @match &check.report {
                Err(trouble) => (refusal("The file cannot be imported as it is.", trouble)),
                Ok(report) => {
                    (outcome(report, ["New", "To change", "Unchanged", "With errors"]))
                    @let good = report.created + report.updated;
                    .actions {
                        @if good == 0 {
                            p { "No row would change anything." }
                        } @else {
                            button.primary name="do" value="import" {
                                "Import " (count(good, "row")) @if report.skipped > 0 {
                                    " and skip " (number(report.skipped))
                                }
                            }
                        }
                    }
                }
            }
        },
    )
}

pub fn after(kind: Kind, report: &ImportReport) -> Markup {
    card(
        "The import is done",
        "",
        html! {
            (outcome(report, ["Created", "Changed", "Unchanged", "Skipped"]))
            .actions {
                a.button.primary href={ "/" (kind.name().to_lowercase()) } { "See the " (kind.name().to_lowercase()) }
                a.button href="/import" { "Import another file" }
            }
        },
    )
}
