//! Dates that change: plans, the past, and the ways back from slips.

mod equipment;
mod finding;
mod hires;
mod past;
mod plans;
mod slips;

use serde_json::{Value, json};
use system_tests::Api;

/// Some fields of the record at `path`, as an array.
pub async fn fields(api: &Api, path: &str, names: &[&str]) -> Value {
    pick(&api.get(path).await.ok(), names)
}

pub fn pick(record: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| record[name].clone()).collect()
}

/// Some fields of each item of a list, as an array of arrays.
pub async fn table(api: &Api, path: &str, names: &[&str]) -> Value {
    api.items(path)
        .await
        .iter()
        .map(|item| pick(item, names))
        .collect()
}

pub async fn person(hr: &Api, first_name: &str, mut details: Value) -> String {
    details["firstName"] = json!(first_name);
    details
        .as_object_mut()
        .unwrap()
        .entry("email")
        .or_insert(json!(system_tests::Person::new_email()));
    hr.create("employees", details).await
}

pub async fn plan(
    hr: &Api,
    employee: &str,
    action: &str,
    day: impl ToString,
    changes: Value,
) -> String {
    let body = json!({"action": action, "effectiveOn": day.to_string(), "changes": changes});
    hr.create(
        &format!("employees/{}/plans", system_tests::id(employee)),
        body,
    )
    .await
}

/// All the notes in a record's history.
pub async fn notes(api: &Api, history: &str) -> String {
    json!(api.column(history, "note").await).to_string()
}
