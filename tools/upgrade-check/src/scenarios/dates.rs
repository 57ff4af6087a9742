//! Plans, and hires and endings that are put off or taken back.

use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, Person, accepted, employee_of, id};
use test_support::TestDatabase;

use super::steps::{FAR_FUTURE, TENANTS, create_and_act};
use crate::installation::Installation;

pub async fn fill(installation: &Installation) {
    let [hr, recruiter, it] = &installation.apis(TENANTS[2]);
    plans(hr, &installation.system.databases[EMPLOYEE]).await;
    endings(hr).await;

    let rescinded = accepted(recruiter, &Person::new_email(), FAR_FUTURE).await;
    recruiter.act(&rescinded, "hire").await.ok();
    employee_of(recruiter, &rescinded).await;
    recruiter
        .act_with(&rescinded, "rescind", json!({"reason": "Went elsewhere"}))
        .await
        .ok();

    let mover = deferred_move(hr, recruiter, "mover").await;
    let dismissed = deferred_move(hr, recruiter, "dismissed").await;
    hr.act_with(&dismissed, "terminate", json!({"reason": "Misconduct"}))
        .await
        .ok();
    installation.system.settle().await;

    let phone = |tag: &str| {
        json!({
            "tag": tag,
            "name": "Phone",
            "category": "Phone",
            "customFields": {"imei": "35"},
        })
    };
    create_and_act(it, "assets", phone("in-repair"), &[("withhold", json!({}))]).await;
    let assign = (
        "assign",
        json!({"employeeId": id(&mover), "assignedOn": "2024-03-01"}),
    );
    create_and_act(
        it,
        "assets",
        phone("kept"),
        &[assign, ("retire", json!({"keptByHolder": true}))],
    )
    .await;
    installation.system.settle().await;
}

/// Each has a number that says who they are, so that an expectation can find them.
fn at_work(number: &str) -> Value {
    json!({
        "firstName": "Grace",
        "lastName": "Tanaka",
        "email": format!("{number}@example.com"),
        "employeeNumber": number,
        "startDate": "2020-01-06",
        "department": "Platform",
        "customFields": {"desk": "4"},
    })
}

async fn plans(hr: &Api, db: &TestDatabase) {
    let employee = hr.create("employees", at_work("planner")).await;
    let plans = format!("employees/{}/plans", id(&employee));
    let change =
        |day: &str| json!({"action": "Update", "effectiveOn": day, "changes": {"department": day}});
    hr.create(&plans, change("2023-04-10")).await;
    hr.create(&plans, change(FAR_FUTURE)).await;
    hr.create(
        &plans,
        json!({"action": "StartLeave", "effectiveOn": FAR_FUTURE}),
    )
    .await;
    create_and_act(
        hr,
        &plans,
        change("2098-01-06"),
        &[("cancel", json!({"reason": "Not after all"}))],
    )
    .await;

    // Only a plan whose day comes later can fail, and the scenario cannot wait for that day.
    let failing = hr
        .create(
            &plans,
            json!({"action": "EndLeave", "effectiveOn": "2099-06-01"}),
        )
        .await;
    db.execute(&format!(
        "UPDATE plans SET effective_on = '2025-01-06' WHERE id = '{}'",
        id(&failing)
    ))
    .await;
    hr.wait_for(&failing, "/status", "Failed").await;
}

async fn endings(hr: &Api) {
    let left = ("terminate", json!({"lastDay": "2024-06-28"}));
    create_and_act(
        hr,
        "employees",
        at_work("reinstated"),
        &[left, ("reinstate", json!({"reason": "A slip"}))],
    )
    .await;
    let notice = ("terminate", json!({"lastDay": FAR_FUTURE}));
    create_and_act(
        hr,
        "employees",
        at_work("stayer"),
        &[notice, ("cancel-termination", json!({}))],
    )
    .await;
    let joiner =
        json!({"firstName": "Lin", "employeeNumber": "fixed-term", "startDate": "2098-01-06"});
    create_and_act(
        hr,
        "employees",
        joiner,
        &[(
            "terminate",
            json!({"lastDay": FAR_FUTURE, "fixedTerm": true}),
        )],
    )
    .await;
}

/// Gives an employee whose new job waits as a plan.
async fn deferred_move(hr: &Api, recruiter: &Api, number: &str) -> String {
    let employee = hr.create("employees", at_work(number)).await;
    let application = accepted(recruiter, &format!("{number}@example.com"), FAR_FUTURE).await;
    recruiter
        .act_with(
            &application,
            "hire",
            json!({"employeeId": id(&employee), "deferMove": true}),
        )
        .await
        .ok();
    employee_of(recruiter, &application).await
}
