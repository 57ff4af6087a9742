//! Creating employees, plans and hires, and reading some fields of a record.

use serde_json::{Value, json};
use system_tests::{Api, Person, accepted, id, text};

use super::company::Company;

/// Some fields of the record at `path`, as an array.
pub async fn fields(api: &Api, path: &str, names: &[&str]) -> Value {
    pick(&api.get(path).await.ok(), names)
}

/// Some fields of a record, as an array.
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

/// All the notes in a record's history.
pub async fn notes(api: &Api, history: &str) -> String {
    json!(api.column(history, "note").await).to_string()
}

/// Creates an employee, with a new email unless `details` has one.
pub async fn create_person(hr: &Api, first_name: &str, mut details: Value) -> String {
    details["firstName"] = json!(first_name);
    details
        .as_object_mut()
        .unwrap()
        .entry("email")
        .or_insert(json!(Person::new_email()));
    hr.create("employees", details).await
}

pub async fn create_plan(
    hr: &Api,
    employee: &str,
    action: &str,
    day: impl ToString,
    changes: Value,
) -> String {
    let body = json!({"action": action, "effectiveOn": day.to_string(), "changes": changes});
    hr.create(&format!("employees/{}/plans", id(employee)), body)
        .await
}

/// What a hire or its rescission may change in an employee.
pub const JOB_FIELDS: [&str; 6] = [
    "status",
    "jobTitle",
    "department",
    "managerId",
    "lastDay",
    "employment",
];

/// A clerk in Sales since 2020, with the names of the candidates that `accepted` makes. It gives
/// her path and her email.
pub async fn create_grace(hr: &Api, mut details: Value) -> (String, String) {
    let email = Person::new_email();
    let usual = json!({
        "firstName": "Grace",
        "lastName": "Tanaka",
        "email": email,
        "jobTitle": "Clerk",
        "department": "Sales",
        "startDate": "2020-01-06",
    });
    for (field, value) in usual.as_object().unwrap() {
        details
            .as_object_mut()
            .unwrap()
            .entry(field)
            .or_insert(value.clone());
    }
    (hr.create("employees", details).await, email)
}

/// Hires whoever has this address as an engineer, and gives the application once all has settled.
pub async fn hire_and_settle(
    company: &Company,
    email: &str,
    start_date: &str,
    terms: Value,
) -> String {
    let application = accepted(&company.recruiter, email, start_date).await;
    company
        .recruiter
        .act_with(&application, "hire", terms)
        .await
        .ok();
    company.settle().await;
    application
}

/// The path of an application's opening.
pub async fn opening_of(company: &Company, application: &str) -> String {
    let application = company.recruiter.get(application).await.ok();
    format!("/api/openings/{}", text(&application["openingId"]))
}

/// A held hire has the id of its application.
pub fn held_hire_path(application: &str) -> String {
    application.replace("applications", "held-hires")
}
