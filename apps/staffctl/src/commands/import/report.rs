//! An import's answer, for people.

use api_types::{
    common::{FieldError, Problem},
    imports::{FieldChange, ImportOptions, ImportReport},
};
use client::field_errors;

use super::advice::{remedies, with_flags};
use crate::output::{ABSENT, optional, printable, printable_list, table};

pub fn describe(report: &ImportReport, options: ImportOptions) -> String {
    let errors = field_errors::fold(report.errors.clone());
    let warnings = field_errors::fold(report.warnings.clone());

    let mut text = String::new();
    if options.dry_run {
        text += &column_section(report);
    }
    text += &change_section(report);
    text += &missing_section(report);
    text += &error_section("WARNING", &warnings, report.warning_count);
    text += &error_section("PROBLEM", &errors, report.error_count);
    text += &remedies(errors.iter().chain(&warnings));

    if report.header_row > 1 {
        let row = report.header_row;
        text += &format!("The header is in row {row}. The rows above it were not read.\n");
    }
    text += &name_list("Ignored sheets", &report.ignored_sheets);
    text += &name_list("Ignored columns", &report.ignored_columns);

    if options.dry_run {
        text += "Dry run: ";
    }
    text + &summary(report)
}

pub fn describe_refusal(problem: &Problem) -> String {
    let errors = field_errors::fold(problem.errors.clone());

    let mut text = error_section("PROBLEM", &errors, problem.error_count.unwrap_or_default());
    text += &remedies(&errors);
    text += "Nothing was imported.";
    if problem.skip_is_safe {
        text += " --skip-invalid takes the good rows.";
    }
    text
}

/// A table, and how many more entries the service left out of it. It is empty if it has no rows.
fn section<const N: usize>(headers: [&str; N], rows: Vec<[String; N]>, unlisted: usize) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut text = table(headers, rows);
    if unlisted > 0 {
        text += &format!("\nand {unlisted} more");
    }
    text + "\n\n"
}

fn column_section(report: &ImportReport) -> String {
    let rows = report
        .columns
        .iter()
        .map(|(field, header)| [printable(field), printable(header)])
        .collect();
    section(["FIELD", "READ FROM"], rows, 0)
}

fn change_section(report: &ImportReport) -> String {
    let changes = report.changes.as_deref().unwrap_or_default();
    let total = report.change_count.unwrap_or_default();

    let headers = ["ROW", "RECORD", "FIELD", "BEFORE", "AFTER"];
    let rows = changes
        .iter()
        .map(|change| change_cells(report, change))
        .collect();
    section(headers, rows, total.saturating_sub(changes.len()))
}

fn change_cells(report: &ImportReport, change: &FieldChange) -> [String; 5] {
    let record = match report.records.get(&change.id) {
        Some(label) => printable(label),
        None => change.id.to_string(),
    };
    let mut after = optional(change.after.as_ref());
    if let Some(day) = change.effective_on {
        after += &format!(" (a plan, effective {day})");
    }

    [
        optional(change.row),
        record,
        printable(&change.field),
        optional(change.before.as_ref()),
        after,
    ]
}

fn missing_section(report: &ImportReport) -> String {
    let people = report.missing.as_deref().unwrap_or_default();
    let total = report.missing_count.unwrap_or_default();

    let headers = ["NUMBER", "NOT IN THE FILE"];
    let rows = people
        .iter()
        .map(|person| [printable(&person.employee_number), printable(&person.name)])
        .collect();
    section(headers, rows, total.saturating_sub(people.len()))
}

/// For errors or warnings that are folded already.
fn error_section(title: &str, errors: &[FieldError], total: usize) -> String {
    let rows = errors.iter().map(error_cells).collect();
    let unlisted = total.saturating_sub(field_errors::total(errors));
    section(["ROW", "COLUMN", title], rows, unlisted)
}

fn error_cells(error: &FieldError) -> [String; 3] {
    let rows = match (error.row, error.times()) {
        (None, _) => ABSENT.to_owned(),
        (Some(row), 1) => row.to_string(),
        (Some(_), times) => format!("{} ({times} rows)", field_errors::row_numbers(error)),
    };
    let column = error.column.as_ref().unwrap_or(&error.field);
    [rows, printable(column), with_flags(&error.message)]
}

fn name_list(title: &str, names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    format!("{title}: {}\n", printable_list(names, ", "))
}

fn summary(report: &ImportReport) -> String {
    let mut text = format!(
        "{} created, {} updated, {} unchanged, {} skipped",
        report.created, report.updated, report.unchanged, report.skipped
    );
    if let rows @ 1.. = report.skipped_as_erased {
        text += &format!(", {rows} of them for people who were erased");
    }
    if let plans @ 1.. = report.planned {
        text += &format!("; {plans} planned");
    }
    if let Some(people @ 1..) = report.missing_count {
        text += &format!("; {people} not in the file and left alone");
    }
    text
}
