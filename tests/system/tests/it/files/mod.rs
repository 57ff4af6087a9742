//! The files that companies really have, and what they must never do to a record.

mod accounting;
mod advice;
mod batches;
mod custody;
mod damage;
mod dated;
mod endings;
mod identity;
mod layouts;
mod meanings;
mod nights;
mod preview;
mod reading;
mod round_trip;
mod staffctl;
mod sync;
mod workbooks;

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use system_tests::{Answer, Api, text};

pub const STAFF: &str = "/api/employees/import";
pub const ASSETS: &str = "/api/assets/import";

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
    let shown = |value: &Value| match (value, staff.iter().find(|person| person["id"] == *value)) {
        (_, Some(person)) => text(&person["employeeNumber"]).to_owned(),
        (Value::Null, _) => String::new(),
        (Value::String(text), _) => text.clone(),
        (other, _) => other.to_string(),
    };
    let line = |item: &Value| {
        fields
            .split(' ')
            .map(|field| shown(&item[field]))
            .collect::<Vec<_>>()
            .join("|")
    };
    api.items(path).await.iter().map(line).collect()
}

pub async fn staff(hr: &Api, fields: &str) -> Vec<String> {
    listing(hr, hr, "/api/employees?limit=500", fields).await
}

pub async fn inventory(hr: &Api, it: &Api, fields: &str) -> Vec<String> {
    listing(hr, it, "/api/assets?limit=500", fields).await
}

/// The path of the one record that a search finds.
pub async fn path_of(api: &Api, collection: &str, words: &str) -> String {
    let [id] = &api
        .column(&format!("/api/{collection}?q={words}"), "id")
        .await[..]
    else {
        panic!("not one {words}")
    };
    format!("/api/{collection}/{}", text(id))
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
    let mut by_row = Vec::from_iter(
        list.iter()
            .flat_map(|note| rows_of(note).into_iter().map(move |row| (row, note))),
    );
    by_row.sort_by_key(|(row, _)| *row);
    let fits = |((row, note), (wanted, words)): (&(i64, &Value), &(i64, &str))| {
        row == wanted && text(&note["message"]).contains(words)
    };
    assert!(
        by_row.len() == expected.len() && by_row.iter().zip(expected).all(fits),
        "{notes:#} is not {expected:?}"
    );
}

#[track_caller]
pub fn assert_refused(answer: Answer, expected: &[(i64, &str)]) {
    assert_eq!(answer.status, 422, "{} for {expected:?}", answer.body);
    assert_notes(&answer.body["errors"], expected);
}

#[track_caller]
pub fn assert_warned(answer: Answer, expected: &[(i64, &str)]) {
    assert_notes(&answer.ok()["warnings"], expected);
}
