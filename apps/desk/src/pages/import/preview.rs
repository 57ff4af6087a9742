//! What an import would do, and what it did.

use client::{records::ImportReport, remarks};
use maud::{Markup, html};

use super::{
    lists::{self, faults},
    remedies,
    uploads::{Check, Kind},
    wording,
};
use crate::{
    trouble::Trouble,
    view::{
        parts::card,
        words::{explain, number},
    },
};

fn figures(report: &ImportReport, names: [&str; 4]) -> Markup {
    let with_errors = report.skipped.saturating_sub(report.skipped_as_erased);
    let others = [
        ("Of erased people", report.skipped_as_erased),
        ("Plans", report.planned),
        ("Not in the file", report.missing_count),
    ];
    html! {
        dl.figures {
            @for (name, rows) in names.into_iter().zip([report.created, report.updated, report.unchanged, with_errors]) {
                div { dt { (name) } dd { (number(rows)) } }
            }
            @for (name, total) in others {
                @if total > 0 { div { dt { (name) } dd { (number(total)) } } }
            }
        }
        @if let Some(row @ 2..) = report.header_row {
            p.hint { "The header is in row " (row) ". The rows above it are not read." }
        }
        @if !report.ignored_sheets.is_empty() {
            p.hint { "These sheets are not read: “" (report.ignored_sheets.join("”, “")) "”." }
        }
    }
}

fn details(kind: Kind, report: &ImportReport) -> Markup {
    html! {
        (faults("Errors", &report.errors, report.error_count))
        @if kind == Kind::Employees { (lists::endings_and_returns(report)) }
        (lists::missing(report))
        (faults("Warnings", &report.warnings, report.warning_count))
        (lists::changes(report))
    }
}

fn refusal(start: &str, trouble: &Trouble) -> Markup {
    html! {
        @match trouble {
            Trouble::Refused(refusal) if refusal.errors.iter().any(|error| error.row.is_some()) => {
                @let errors = remarks::fold(refusal.errors.clone());
                p.notice.bad role="alert" { (start) }
                (faults("Errors", &errors, remarks::total(&errors)))
            }
            Trouble::Refused(refusal) if !refusal.errors.is_empty() => {
                p.notice.bad role="alert" { (start) " " (wording::message(&refusal.errors[0])) }
            }
            _ => p.notice.bad role="alert" { (start) " " (explain(trouble)) },
        }
    }
}

/// `confirmation` stands last, beneath all that it confirms.
pub fn before(kind: Kind, check: &Check, confirmation: Markup) -> Markup {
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
                Err(trouble) => {
                    (refusal("The file cannot be imported as it is.", trouble))
                    (remedies::show(check))
                }
                Ok(report) => {
                    @if let Some(reason) = &check.force_reason {
                        p.notice.bad role="alert" {
                            strong { "Check this file before you go on." } " " (wording::force_reason(reason))
                        }
                    }
                    (figures(report, ["New", "To change", "Unchanged", "With errors"]))
                    (remedies::show(check))
                    (details(kind, report))
                    (confirmation)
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
            (figures(report, ["Created", "Changed", "Unchanged", "Skipped"]))
            (details(kind, report))
            .actions {
                a.button.primary href={ "/" (kind.name().to_lowercase()) } { "See the " (kind.name().to_lowercase()) }
                a.button href="/import" { "Import another file" }
            }
        },
    )
}
