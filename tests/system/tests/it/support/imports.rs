//! Making files to import, listing what they stored, and checking an import's report.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use system_tests::{Answer, Api, text};

pub const STAFF_IMPORT: &str = "/api/employees/import";

pub const ASSET_IMPORT: &str = "/api/assets/import";

/// A header and these rows, each with its line ending.
pub fn csv_file(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    let mut file = format!("{header}\n");
    for row in rows {
        file.push_str(&row);
        file.push('\n');
    }
    file
}

/// A CSV file of this many employees.
pub fn staff_file(rows: usize, title: &str) -> String {
    csv_file(
        "employeeNumber,firstName,jobTitle",
        (0..rows).map(|n| format!("{n},Ada,{title}")),
    )
}

/// The same services, for a tenant that has nothing yet.
pub fn new_tenant<const N: usize>(apis: [&Api; N]) -> [Api; N] {
    static NEXT: AtomicU32 = AtomicU32::new(2);
    let tenant = NEXT.fetch_add(1, Ordering::Relaxed).to_string();
    apis.map(|api| api.with("x-tenant-id", &tenant))
}

/// Each record as its `fields`, with `|` between them. A manager or a holder is given by their
/// number.
pub async fn listing(hr: &Api, api: &Api, path: &str, fields: &str) -> Vec<String> {
    let staff = hr.items("/api/employees?limit=500").await;
    let cell = |value: &Value| {
        if let Some(person) = staff.iter().find(|person| person["id"] == *value) {
            return text(&person["employeeNumber"]).to_owned();
        }
        match value {
            Value::Null => String::new(),
            Value::String(string) => string.clone(),
            other => other.to_string(),
        }
    };

    let mut lines = Vec::new();
    for item in api.items(path).await {
        let cells: Vec<_> = fields.split(' ').map(|field| cell(&item[field])).collect();
        lines.push(cells.join("|"));
    }
    lines
}

/// The [`listing`] of the employees. For example, `"firstName status"` gives `["Ada|Active"]`.
pub async fn staff(hr: &Api, fields: &str) -> Vec<String> {
    listing(hr, hr, "/api/employees?limit=500", fields).await
}

/// The [`listing`] of the assets.
pub async fn inventory(hr: &Api, it: &Api, fields: &str) -> Vec<String> {
    listing(hr, it, "/api/assets?limit=500", fields).await
}

/// The path of the one record that a search finds.
pub async fn find_record(api: &Api, collection: &str, words: &str) -> String {
    let ids = api
        .column(&format!("/api/{collection}?q={words}"), "id")
        .await;
    let [id] = &ids[..] else {
        panic!("not one {words}")
    };
    format!("/api/{collection}/{}", text(id))
}

/// How many rows an import created, updated, left unchanged and skipped.
pub fn row_counts(answer: Answer) -> [i64; 4] {
    let report = answer.ok();
    ["created", "updated", "unchanged", "skipped"].map(|outcome| report[outcome].as_i64().unwrap())
}

/// Each error's row and column.
pub fn error_positions(answer: &Answer) -> Vec<(i64, &str)> {
    let mut positions = Vec::new();
    for error in answer.body["errors"].as_array().unwrap() {
        let row = error["row"].as_i64().unwrap();
        let column = error.get("column").unwrap_or(&error["field"]);
        positions.push((row, text(column)));
    }
    positions
}

/// The rows that an error or a warning is about. One about the whole file has row 0.
pub fn rows_of(note: &Value) -> Vec<i64> {
    match note["rows"].as_array() {
        Some(rows) => rows.iter().map(|row| row.as_i64().unwrap()).collect(),
        None => vec![note["row"].as_i64().unwrap_or_default()],
    }
}

/// Asserts that a list of errors or warnings is about these rows, in messages that have these
/// words.
#[track_caller]
pub fn assert_notes(notes: &Value, expected: &[(i64, &str)]) {
    let list = notes
        .as_array()
        .unwrap_or_else(|| panic!("no list where {expected:?} was expected"));

    let mut by_row = Vec::new();
    for note in list {
        for row in rows_of(note) {
            by_row.push((row, text(&note["message"])));
        }
    }
    by_row.sort_by_key(|(row, _)| *row);

    assert!(
        by_row.len() == expected.len(),
        "{notes:#} is not {expected:?}"
    );
    for ((row, message), (expected_row, words)) in by_row.iter().zip(expected) {
        assert!(
            row == expected_row && message.contains(words),
            "{notes:#} is not {expected:?}"
        );
    }
}

/// Asserts that an import was refused with exactly these errors.
#[track_caller]
pub fn assert_refused(answer: Answer, expected: &[(i64, &str)]) {
    assert_eq!(answer.status, 422, "{} for {expected:?}", answer.body);
    assert_notes(&answer.body["errors"], expected);
}

/// Asserts that an import succeeded with exactly these warnings.
#[track_caller]
pub fn assert_warned(answer: Answer, expected: &[(i64, &str)]) {
    assert_notes(&answer.ok()["warnings"], expected);
}
