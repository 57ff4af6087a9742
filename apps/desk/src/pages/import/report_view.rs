//! What an import would do, and what it did.

use api_types::imports::ImportReport;
use client::field_errors;
use maud::{Markup, html};

use super::{kind::ImportKind, lists, remedies, stage::Preview, wording};
use crate::{
    error::PageError,
    view::parts::{card, definition},
    words::{explain, number},
};

/// The names of a report's four main counts, which differ before and after the import.
struct CountLabels {
    created: &'static str,
    updated: &'static str,
    unchanged: &'static str,
    with_errors: &'static str,
}

const PREVIEW_LABELS: CountLabels = CountLabels {
    created: "New",
    updated: "To change",
    unchanged: "Unchanged",
    with_errors: "With errors",
};

const RESULT_LABELS: CountLabels = CountLabels {
    created: "Created",
    updated: "Changed",
    unchanged: "Unchanged",
    with_errors: "Skipped",
};

fn figure(name: &str, value: usize) -> Markup {
    definition(name, Some(number(value)))
}

fn figure_unless_zero(name: &str, value: usize) -> Markup {
    html! {
        @if value > 0 {
            (figure(name, value))
        }
    }
}

fn summary(report: &ImportReport, labels: &CountLabels) -> Markup {
    let with_errors = report.skipped.saturating_sub(report.skipped_as_erased);
    html! {
        dl.figures {
            (figure(labels.created, report.created))
            (figure(labels.updated, report.updated))
            (figure(labels.unchanged, report.unchanged))
            (figure(labels.with_errors, with_errors))
            (figure_unless_zero("Of erased people", report.skipped_as_erased))
            (figure_unless_zero("Plans", report.planned))
            (figure_unless_zero("Not in the file", report.missing_count.unwrap_or_default()))
        }
        @if report.header_row > 1 {
            p.hint {
                "The header is in row " (report.header_row) ". The rows above it are not read."
            }
        }
        @if !report.ignored_sheets.is_empty() {
            p.hint { "These sheets are not read: “" (report.ignored_sheets.join("”, “")) "”." }
        }
    }
}

fn details(kind: ImportKind, report: &ImportReport) -> Markup {
    html! {
        (lists::messages("Errors", &report.errors, report.error_count))
        @if kind == ImportKind::Employees {
            (lists::endings_and_returns(report))
        }
        (lists::missing_people(report))
        (lists::messages("Warnings", &report.warnings, report.warning_count))
        (lists::changes(report))
    }
}

/// `headline`, with the cause: a table if the errors are about rows, and else one sentence.
fn error_notice(headline: &str, error: &PageError) -> Markup {
    let field_errors = match error {
        PageError::Refused(refusal) => refusal.errors.as_slice(),
        PageError::Unavailable(_) | PageError::MissingPermission(_) => &[],
    };

    if field_errors.iter().any(|error| error.row.is_some()) {
        let folded = field_errors::fold(field_errors.to_vec());
        return html! {
            p.notice.bad role="alert" { (headline) }
            (lists::messages("Errors", &folded, field_errors::total(&folded)))
        };
    }

    let cause = match field_errors.first() {
        Some(first) => wording::message(first),
        None => explain(error),
    };
    html! { p.notice.bad role="alert" { (headline) " " (cause) } }
}

/// `confirmation` stands last, beneath all that it confirms.
pub fn preview_card(kind: ImportKind, preview: &Preview, confirmation: Markup) -> Markup {
    let headline = if preview.may_be_imported() {
        "It is not known whether the import went through. Confirm it again; it will count once."
    } else {
        "Nothing was imported."
    };

    let body = html! {
        @if let Some(error) = &preview.import_error {
            (error_notice(headline, error))
        }
        @match &preview.report {
            Err(error) => {
                (error_notice("The file cannot be imported as it is.", error))
                (remedies::show(preview))
            }
            Ok(report) => {
                @if let Some(reason) = &preview.force_reason {
                    p.notice.bad role="alert" {
                        strong { "Check this file before you go on." }
                        " " (wording::force_reason(reason))
                    }
                }
                (summary(report, &PREVIEW_LABELS))
                (remedies::show(preview))
                (details(kind, report))
                (confirmation)
            }
        }
    };

    card("Preview", "Nothing has been changed yet", body)
}

pub fn result_card(kind: ImportKind, report: &ImportReport) -> Markup {
    let section = kind.name().to_lowercase();
    let body = html! {
        (summary(report, &RESULT_LABELS))
        (details(kind, report))
        .actions {
            a.button.primary href={ "/" (section) } { "See the " (section) }
            a.button href="/import" { "Import another file" }
        }
    };
    card("The import is done", "", body)
}
