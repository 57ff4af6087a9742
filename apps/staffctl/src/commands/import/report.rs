//! An import's answer, for people.

use client::{records::FieldError, remarks};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    import_advice::{in_own_terms, remedies},
    output::{items, printable, table, text},
};

/// The `errors` or the `warnings` of an answer, with equal messages folded.
pub fn folded(list: &Value) -> Vec<FieldError> {
    remarks::fold(Vec::deserialize(list).unwrap_or_default())
}

/// How many of those in `count` a list leaves out.
fn unlisted(count: &Value, listed: u64) -> u64 {
    count.as_u64().unwrap_or_default().saturating_sub(listed)
}

fn section<const N: usize>(headers: [&str; N], rows: Vec<[String; N]>, unlisted: u64) -> String {
    match (rows.is_empty(), unlisted) {
        (true, _) => String::new(),
        (_, 0) => format!("{}\n\n", table(headers, rows)),
        _ => format!("{}\nand {unlisted} more\n\n", table(headers, rows)),
    }
}

fn notes(title: &str, notes: &[FieldError], count: &Value) -> String {
    let line = |note: &FieldError| {
        let rows = match (note.row, note.times()) {
            (None, _) => "-".to_owned(),
            (Some(row), 1) => row.to_string(),
            (Some(_), times) => format!("{} ({times} rows)", remarks::row_numbers(note)),
        };
        [
            rows,
            printable(note.column.as_ref().unwrap_or(&note.field)),
            in_own_terms(&note.message),
        ]
    };
    section(
        ["ROW", "COLUMN", title],
        notes.iter().map(line).collect(),
        unlisted(count, remarks::total(notes)),
    )
}

pub fn refused(problem: &Value) -> String {
    let errors = folded(&problem["errors"]);
    let advice = if problem["skipIsSafe"] == true {
        " --skip-invalid takes the good rows."
    } else {
        ""
    };
    format!(
        "{}{}Nothing was imported.{advice}",
        notes("PROBLEM", &errors, &problem["errorCount"]),
        remedies(&errors)
    )
}

fn sources(report: &Value) -> String {
    let source = |(field, header): (&String, &Value)| [printable(field), text(header)];
    section(
        ["FIELD", "READ FROM"],
        report["columns"]
            .as_object()
            .into_iter()
            .flatten()
            .map(source)
            .collect(),
        0,
    )
}

fn changes(report: &Value) -> String {
    let line = |change: &Value| {
        let record = report["records"]
            .get(text(&change["id"]))
            .unwrap_or(&change["id"]);
        let [row, record, field, before, mut after] = [
            &change["row"],
            record,
            &change["field"],
            &change["before"],
            &change["after"],
        ]
        .map(text);
        if !change["effectiveOn"].is_null() {
            after += &format!(" (a plan, effective {})", text(&change["effectiveOn"]));
        }
        [row, record, field, before, after]
    };
    let lines: Vec<_> = items(&report["changes"]).map(line).collect();
    let unlisted = unlisted(&report["changeCount"], lines.len() as u64);
    section(
        ["ROW", "RECORD", "FIELD", "BEFORE", "AFTER"],
        lines,
        unlisted,
    )
}

fn missing(report: &Value) -> String {
    let line = |person: &Value| [text(&person["employeeNumber"]), text(&person["name"])];
    let lines: Vec<_> = items(&report["missing"]).map(line).collect();
    let unlisted = unlisted(&report["missingCount"], lines.len() as u64);
    section(["NUMBER", "NOT IN THE FILE"], lines, unlisted)
}

fn names(title: &str, list: &Value) -> String {
    let names: Vec<_> = items(list).map(text).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("{title}: {}\n", names.join(", "))
    }
}

fn summary(report: &Value, is_dry_run: bool) -> String {
    let count = |name: &str| report[name].as_u64().unwrap_or_default();
    let counts = ["created", "updated", "unchanged", "skipped"]
        .map(|outcome| format!("{} {outcome}", count(outcome)));
    let mut summary = format!(
        "{}{}",
        if is_dry_run { "Dry run: " } else { "" },
        counts.join(", ")
    );
    if let rows @ 1.. = count("skippedAsErased") {
        summary += &format!(", {rows} of them for people who were erased");
    }
    if let plans @ 1.. = count("planned") {
        summary += &format!("; {plans} planned");
    }
    if let people @ 1.. = count("missingCount") {
        summary += &format!("; {people} not in the file and left alone");
    }
    summary
}

pub fn describe(report: &Value, is_dry_run: bool) -> String {
    let errors = folded(&report["errors"]);
    let warnings = folded(&report["warnings"]);
    [
        if is_dry_run {
            sources(report)
        } else {
            String::new()
        },
        changes(report),
        missing(report),
        notes("WARNING", &warnings, &report["warningCount"]),
        notes("PROBLEM", &errors, &report["errorCount"]),
        remedies(errors.iter().chain(&warnings)),
        match report["headerRow"].as_u64() {
            Some(row @ 2..) => {
                format!("The header is in row {row}. The rows above it were not read.\n")
            }
            _ => String::new(),
        },
        names("Ignored sheets", &report["ignoredSheets"]),
        names("Ignored columns", &report["ignoredColumns"]),
        summary(report, is_dry_run),
    ]
    .concat()
}
