//! A hire becomes exactly one employee and one starter kit, however its event arrives.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT, accepted, id, text};
use test_support::wait_for;
use uuid::Uuid;

use crate::support::{
    company::Company,
    days::in_days,
    events::{deliver, staged_events, with_new_id},
    system::new_system,
};

#[tokio::test]
async fn a_hire_becomes_an_employee_and_a_kit_in_one_flow() {
    let company = Company::running().await;
    company
        .it
        .put(
            "/api/starter-kit",
            json!({"categories": ["Laptop", "Phone", "LAPTOP"]}),
        )
        .await
        .ok();
    let application = accepted(&company.recruiter, "grace@example.org", &in_days(14)).await;
    let recruiter = company.recruiter.with("x-correlation-id", "hire/1?");
    recruiter
        .act_with(
            &application,
            "hire",
            json!({"workEmail": "grace@example.com"}),
        )
        .await
        .ok();
    company.settle().await;

    let employee = format!(
        "/api/employees/{}",
        text(&company.recruiter.get(&application).await.ok()["employeeId"])
    );
    let record = company.hr.get(&employee).await.ok();
    let fields =
        ["status", "email", "personalEmail", "jobTitle", "department"].map(|field| &record[field]);
    assert_eq!(
        fields,
        [
            "Onboarding",
            "grace@example.com",
            "grace@example.org",
            "Engineer",
            "Platform"
        ]
    );
    assert_eq!(
        company.requests(&employee).await,
        ["Laptop Pending", "Phone Pending"]
    );

    company.asset_held_by(&employee, "laptop").await;
    assert_eq!(
        company.requests(&employee).await,
        ["Laptop Fulfilled", "Phone Pending"]
    );

    let flow = company.it.get("/diagnostics/flows/hire%2F1%3F").await.ok();
    let event = |name: &str| {
        flow["events"]
            .as_array()
            .unwrap()
            .iter()
            .find(|event| event["eventType"] == name)
            .unwrap()
    };
    assert_eq!(
        event("EmployeeCreated")["causationId"],
        event("CandidateHired")["eventId"]
    );
    assert_eq!(
        event("AssetRequested")["causationId"],
        event("EmployeeCreated")["eventId"]
    );
    assert_eq!(
        event("CandidateHired")["deliveries"][0]["status"],
        "Handled"
    );
    assert_eq!(flow["events"].as_array().unwrap().len(), 5);
    assert_eq!(flow["unreachable"], json!([]));
}

#[tokio::test]
async fn one_hire_delivered_five_times_to_two_replicas_makes_one_employee_and_one_kit() {
    let mut company = Company::running().await;
    let _second = company.spawn_another(EMPLOYEE).ready().await;
    let employee = company.hire("grace@example.org", json!({})).await;
    let hired = staged_events(&company, RECRUITMENT, "event_type = 'CandidateHired'")
        .await
        .remove(0);
    deliver(&company, EMPLOYEE, vec![hired.clone(); 2]).await;
    company.hr.end("KILL").await;
    deliver(
        &company,
        EMPLOYEE,
        [hired.clone(), hired.clone(), with_new_id(&hired)],
    )
    .await;
    let created = staged_events(&company, EMPLOYEE, "true").await.remove(0);
    deliver(&company, ASSET, [created.clone(), with_new_id(&created)]).await;

    for service in [EMPLOYEE, ASSET] {
        wait_for(2, async || {
            company.databases[service]
                .count("inbox_messages WHERE status = 'Handled'")
                .await
        })
        .await;
    }

    assert_eq!(
        company.databases[EMPLOYEE]
            .column::<i64>("SELECT version FROM employees")
            .await,
        [1]
    );
    assert_eq!(company.requests(&employee).await, ["Laptop Pending"]);
}

#[tokio::test]
async fn a_taken_work_email_never_takes_over_its_owners_record() {
    let company = Company::running().await;
    let owner = company
        .hr
        .create(
            "employees",
            json!({"firstName": "Ada", "email": "a@example.com"}),
        )
        .await;
    let newcomer = company
        .hire("grace@example.org", json!({"workEmail": "A@example.com"}))
        .await;
    assert_ne!(newcomer, owner);
    assert_eq!(company.hr.get(&owner).await.ok()["version"], 1);
    assert_eq!(company.hr.get(&newcomer).await.ok()["email"], json!(null));
    assert!(
        text(
            &company
                .hr
                .column(&format!("{newcomer}/history"), "note")
                .await[0]
        )
        .contains("taken")
    );
}

#[tokio::test]
async fn an_internal_move_orders_no_kit() {
    let company = Company::running().await;
    let employee = company.employee().await;
    let hired = company
        .hire(
            "other-address@example.org",
            json!({"employeeId": id(&employee)}),
        )
        .await;
    assert_eq!(hired, employee);

    let record = company.hr.get(&employee).await.ok();
    assert_eq!(
        json!([
            record["status"],
            record["jobTitle"],
            record["lastDay"],
            record["employment"]
        ]),
        json!(["Active", "Engineer", null, 1])
    );
    assert!(company.requests(&employee).await.is_empty());
}

#[tokio::test]
async fn a_leaver_is_rehired_under_the_same_number_and_is_ordered_only_what_they_lack() {
    let company = Company::running().await;
    let employee = company
        .hire(
            "grace@example.org",
            json!({"workEmail": "grace@example.com"}),
        )
        .await;
    let laptop = company.asset_held_by(&employee, "Laptop").await;
    let left = company.hr.act(&employee, "terminate").await.ok();
    company
        .it
        .put(
            "/api/starter-kit",
            json!({"categories": ["Laptop", "Phone"]}),
        )
        .await
        .ok();
    company.settle().await;

    assert_eq!(company.hire("GRACE@example.org", json!({})).await, employee);
    let back = company.hr.get(&employee).await.ok();
    assert_eq!(
        json!([back["employeeNumber"], back["status"], back["employment"]]),
        json!([left["employeeNumber"], "Active", 2])
    );
    assert_eq!(
        company.requests(&employee).await,
        ["Laptop Fulfilled", "Phone Pending"]
    );
    assert!(company.it.get(&laptop).await.ok()["dueOn"].is_null());
}

#[tokio::test]
async fn a_hire_that_arrives_after_a_later_termination_rehires_nobody() {
    let mut system = new_system().await;
    system.set("CONSUMER_ENABLED", "false");
    let hr = system.start(EMPLOYEE).await;
    let recruiter = system.start(RECRUITMENT).await;

    let employee = hr
        .create(
            "employees",
            json!({"firstName": "Grace", "email": "grace@example.org"}),
        )
        .await;
    let application = accepted(&recruiter, "grace@example.org", "2020-01-06").await;
    recruiter.act(&application, "hire").await.ok();
    recruiter
        .wait_for("/diagnostics/outbox", "/awaitingReceipt", 1)
        .await;
    hr.act(&employee, "terminate").await.ok();

    let _consuming = system
        .set("CONSUMER_ENABLED", "true")
        .spawn_another(EMPLOYEE);
    hr.wait_for(
        "/api/held-hires",
        "/items/0/applicationId",
        id(&application),
    )
    .await;
    assert_eq!(hr.get(&employee).await.ok()["status"], "Terminated");
}

#[tokio::test]
async fn a_hire_that_arrives_only_after_a_scheduled_last_day_is_still_held() {
    let mut system = new_system().await;
    system.set("CONSUMER_ENABLED", "false");
    let hr = system.start(EMPLOYEE).await;
    let recruiter = system.start(RECRUITMENT).await;

    let employee = hr
        .create(
            "employees",
            json!({"firstName": "Grace", "email": "grace@example.org"}),
        )
        .await;
    hr.act_with(&employee, "terminate", json!({"lastDay": in_days(30)}))
        .await
        .ok();
    let application = accepted(&recruiter, "grace@example.org", "2020-01-06").await;
    recruiter.act(&application, "hire").await.ok();
    system.databases[EMPLOYEE]
        .execute("UPDATE employees SET last_day = '2020-01-03'")
        .await;
    let _scheduling = system.spawn_another(EMPLOYEE);
    hr.wait_for(&employee, "/status", "Terminated").await;

    let _consuming = system
        .set("CONSUMER_ENABLED", "true")
        .spawn_another(EMPLOYEE);
    hr.wait_for(
        "/api/held-hires",
        "/items/0/applicationId",
        id(&application),
    )
    .await;
    assert_eq!(hr.get(&employee).await.ok()["status"], "Terminated");
}

#[tokio::test]
async fn the_asset_service_asks_for_patience_with_an_employee_it_has_not_heard_of() {
    let system = new_system().await;
    let it = system.start(ASSET).await;
    let answer = it
        .post(
            "/api/asset-requests",
            json!({"employeeId": Uuid::now_v7(), "category": "Laptop"}),
        )
        .await;
    assert_eq!(answer.refusal(), (422, "unknown_employee"));
    assert!(answer.headers.contains_key("retry-after"));
}

#[tokio::test]
async fn a_backlog_is_handled_together_and_each_kit_still_has_its_own_cause() {
    let mut company = Company::running().await;
    company.it.end("TERM").await;
    for number in 0..40 {
        let trace = format!("00-{:032x}-00f067aa0ba902b7-01", number + 1);
        let clerk = company
            .hr
            .with("x-correlation-id", &format!("clerk-{number}"))
            .with("traceparent", &trace);
        let starter = json!({
            "firstName": "Ada",
            "email": format!("{number}@example.com"),
            "startDate": in_days(9),
        });
        clerk.create("employees", starter).await;
    }

    let renamed = format!(
        "/api/employees/{}",
        text(&company.hr.column("/api/employees", "id").await[0])
    );
    for name in ["Bea", "Cy", "Di"] {
        company
            .hr
            .patch(&renamed, json!({"firstName": name}))
            .await
            .ok();
    }

    company
        .hr
        .wait_for("/diagnostics/outbox", "/counts/Processed", 43)
        .await;
    company.it.respawn();
    company.settle().await;

    let origins = async |service, event_type: &str, cause: &str| {
        let of = |event: &Value| {
            [
                &event["data"]["employeeId"],
                &event[cause],
                &event["userId"],
                &event["correlationId"],
            ]
            .map(|value| text(value).to_owned())
        };
        BTreeSet::from_iter(
            staged_events(&company, service, &format!("event_type = '{event_type}'"))
                .await
                .iter()
                .map(of),
        )
    };
    assert_eq!(
        origins(ASSET, "AssetRequested", "causationId").await,
        origins(EMPLOYEE, "EmployeeCreated", "eventId").await
    );

    let assets = &company.databases[ASSET];
    for (distinct, expected) in [
        ("traceparent FROM outbox_messages", 40),
        (
            "correlation_id FROM history WHERE correlation_id LIKE 'clerk-%'",
            40,
        ),
        ("id FROM holders WHERE name_key = 'di' AND version = 4", 1),
    ] {
        let count = assets
            .count(&format!("(SELECT DISTINCT {distinct}) found"))
            .await;
        assert_eq!(count, expected, "{distinct}");
    }

    let count = assets
        .count("(SELECT DISTINCT cmin::text, xmin::text FROM asset_requests) statements")
        .await;
    assert!(count < 30);
}
