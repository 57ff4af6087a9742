//! What the forms for changes and for leaves share.

use axum::http::Method;
use client::records::{Employee, Plan};
use serde_json::Value;
use uuid::Uuid;

use crate::{form::Form, outcome::Stop, rights::Right, view::words, visit::Visit};

pub async fn employee(visit: &Visit, id: Uuid) -> Result<Employee, Stop> {
    visit.require(Right::ChangePeople)?;
    Ok(visit.employees().get(&format!("employees/{id}")).await?)
}

pub async fn make(form: &Form, visit: &Visit, id: Uuid, body: &Value) -> Result<Plan, Stop> {
    form.send(
        visit.employees(),
        Method::POST,
        &format!("employees/{id}/plans"),
        body,
    )
    .await
}

pub fn in_a_word(plan: &Plan) -> String {
    let day = words::day(plan.effective_on);
    if plan.status == "Planned" {
        format!("Planned for {day}.")
    } else {
        format!("Done. It counts from {day}.")
    }
}
