//! An operator announces the present state again, and a repeated state leaves a leaver cleared.

use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, Person, id};
use test_support::wait_for;

use crate::support::{
    company::Company,
    events::{deliver, staged_events, with_new_id},
    imports::staff_file,
    processes::staffctl,
};

const REPUBLISH: &str = "/diagnostics/outbox/republish";

#[tokio::test]
async fn present_state_is_announced_again_for_one_employee_one_tenant_or_all() {
    let company = Company::running().await;
    let hired = company.hire("grace@example.org", json!({})).await;
    let leaver = company.employee().await;
    company.hr.act(&leaver, "terminate").await.ok();
    company
        .hr
        .with("x-tenant-id", "2")
        .upload("/api/employees/import", staff_file(300, "Engineer"))
        .await
        .ok();
    company
        .hr
        .with("x-tenant-id", "3")
        .create("employees", Person::body())
        .await;
    company.settle().await;

    let republished = async || {
        staged_events(
            &company,
            EMPLOYEE,
            "payload_json ->> 'republished' = 'Operator'",
        )
        .await
    };
    let matched = async |mut body: Value| {
        body["reason"] = json!("A new subscriber");
        company.hr.post(REPUBLISH, body).await.ok()["matched"].take()
    };

    assert_eq!(matched(json!({"dryRun": true})).await, 303);
    assert_eq!(
        matched(json!({"aggregateId": id(&hired), "tenantId": 2})).await,
        0
    );
    assert!(republished().await.is_empty());

    let before = company.hr.get(&hired).await.ok();
    assert_eq!(matched(json!({"aggregateId": id(&hired)})).await, 1);
    let event = republished().await.remove(0);
    assert_eq!(event["eventType"], "EmployeeUpdated");
    assert_eq!(event["data"]["firstName"], "Grace");
    assert_eq!(event["data"]["republished"], "Operator");
    assert_eq!(
        event["aggregateVersion"],
        before["version"].as_i64().unwrap() + 1
    );

    let finished = staffctl(
        &company,
        &[
            "republish",
            "--tenant-id",
            "2",
            "--reason",
            "Payroll",
            "--json",
        ],
    )
    .await;
    assert!(
        finished.code == 0 && finished.out.contains("\"matched\": 300"),
        "{}{}",
        finished.out,
        finished.err
    );
    assert_eq!(matched(json!({})).await, 303);

    company.settle().await;
    assert_eq!(republished().await.len(), 604);
    assert_eq!(
        company.hr.column("/diagnostics/audit", "matched").await,
        [303, 300, 1]
    );
    assert_eq!(company.requests(&hired).await, ["Laptop Pending"]);
    assert_eq!(company.hr.get(&leaver).await.ok()["equipmentCleared"], true);

    assert_eq!(company.hr.post(REPUBLISH, json!({})).await.status, 422);
    let answer = company
        .hr
        .post(REPUBLISH, json!({"reason": "Typo", "tenant": 2}))
        .await;
    assert_eq!(answer.status, 422);

    let answer = company
        .it
        .post(REPUBLISH, json!({"reason": "It has no such route"}))
        .await;
    assert_eq!(answer.status, 404);
}

#[tokio::test]
async fn a_leaver_who_owes_nothing_ends_cleared_though_news_comes_out_of_order() {
    let company = Company::running().await;
    let leaver = company.employee().await;
    company.hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    let clearances =
        async || staged_events(&company, ASSET, "event_type = 'EquipmentRecovered'").await;

    let mut overtaken = with_new_id(
        &staged_events(&company, EMPLOYEE, "event_type = 'EmployeeTerminated'").await[0],
    );
    overtaken["republished"] = json!("Rewind");
    deliver(&company, ASSET, [overtaken]).await;
    wait_for(2, async || clearances().await.len()).await;
    company.settle().await;

    let mut outstanding = with_new_id(&clearances().await[0]);
    outstanding["eventType"] = json!("EquipmentOutstanding");
    deliver(&company, EMPLOYEE, [outstanding]).await;
    wait_for(3, async || clearances().await.len()).await;
    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;
}
