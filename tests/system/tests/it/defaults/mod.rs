//! What a hurried clerk gets by taking every default, and the way back from each slip.

mod duplicates;
mod employment;
mod equipment;
mod held_hires;
mod hires;
mod private_email;
mod sample;
mod sweep;
mod voiding;

use serde_json::{Value, json};
use system_tests::{Api, Person, text};

use crate::company::{Company, accepted};

pub const JOB: [&str; 6] = [
    "status",
    "jobTitle",
    "department",
    "managerId",
    "lastDay",
    "employment",
];

/// A clerk in Sales since 2020, with the names of the candidates that `accepted` makes. It gives
/// her path and her email.
pub async fn grace(hr: &Api, mut details: Value) -> (String, String) {
    let email = Person::new_email();
    let usual = json!({
        "firstName": "Grace", "lastName": "Tanaka", "email": email, "jobTitle": "Clerk", "department": "Sales", "startDate": "2020-01-06",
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
pub async fn hired(company: &Company, email: &str, start_date: &str, terms: Value) -> String {
    let application = accepted(&company.recruiter, email, start_date).await;
    company
        .recruiter
        .act_with(&application, "hire", terms)
        .await
        .ok();
    company.settle().await;
    application
}

pub async fn opening_of(company: &Company, application: &str) -> String {
    format!(
        "/api/openings/{}",
        text(&company.recruiter.get(application).await.ok()["openingId"])
    )
}

pub fn held(application: &str) -> String {
    application.replace("applications", "held-hires")
}
