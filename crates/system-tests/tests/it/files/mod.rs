//! The files that companies really have, and what they must never do to a record.

mod custody;
mod damage;
mod identity;
mod layouts;
mod preview;
mod round_trip;
mod workbooks;

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use staffrelay_system_tests::{Answer, Api, text};

pub const STAFF: &str = "/api/employees/import";
pub const ASSETS: &str = "/api/assets/import";

/// The same services, for a tenant that has nothing yet.
pub fn new_tenant<const N: usize>(apis: [&Api; N]) -> [Api; N] {
    static NEXT: AtomicU32 = AtomicU32::new(2);
    let tenant = NEXT.fetch_add(1, Ordering::Relaxed).to_string();
    apis.map(|api| api.with("x-tenant-id", &tenant))
}

/// Each record as its `fields`, with `|` between them. A manager or a holder is given by their number.
pub async fn listing(hr: &Api, api: &Api, path: &str, fields: &str) -> Vec<String> {
    let staff = hr.items("/api/employees?limit=500").await;
    let shown = |value: &Value| match (value, staff.iter().find(|person| person["id"] == *value)) {
        (_, Some(person)) => text(&person["employeeNumber"]).to_owned(),
        (Value::Null, _) => String::new(),
        (Value::String(text), _) => text.clone(),
        (other, _) => other.to_string(),
    };
    let line = |item: &Value| fields.split(' ').map(|field| shown(&item[field])).collect::<Vec<_>>().join("|");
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
    let [id] = &api.column(&format!("/api/{collection}?q={words}"), "id").await[..] else { panic!("not one {words}") };
    format!("/api/{collection}/{}", text(id))
}

/// Asserts that a list of errors or warnings is about these rows, in messages that have these words.
#[track_caller]
pub fn assert_notes(notes: &Value, expected: &[(i64, &str)]) {
    let list = notes.as_array().unwrap_or_else(|| panic!("no list where {expected:?} was expected"));
    let fits = |(note, (row, words)): (&Value, &(i64, &str))| {
        note["row"].as_i64().unwrap_or_default() == *row && text(&note["message"]).contains(words)
    };
    assert!(list.len() == expected.len() && list.iter().zip(expected).all(fits), "{notes:#} is not {expected:?}");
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
