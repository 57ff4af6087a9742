//! Rewinds that reach further back than the events are kept.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person, RECRUITMENT, id, text};
use test_support::wait_for;

use crate::support::{company::Company, rewinds::update_links};

#[tokio::test]
async fn a_consumer_whose_events_are_purged_gets_the_present_state() {
    // No check falls between the backup and the restore, so no token can tell.
    let mut company = Company::reconciling(&[("OUTBOX_RETENTION", "1s")]).await;

    let leaver = company.employee().await;
    company.compare_notes().await;
    update_links(
        &company.databases[EMPLOYEE],
        "SET due_at = 'infinity', asked_at = 'epoch'",
    )
    .await;
    let backup = company.back_up(ASSET).await;
    let joiner = company.employee().await;
    company.hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    company
        .wait_until_purged("outbox_messages", &[EMPLOYEE])
        .await;
    company.restore(ASSET, &backup).await;
    update_links(&company.databases[EMPLOYEE], "SET due_at = now()").await;

    let rewind = company.wait_until_healed(ASSET).await;
    assert_eq!(company.try_to_assign(&joiner).await, 200);
    assert_eq!(company.try_to_assign(&leaver).await, 409);
    assert!(
        rewind["gaps"]
            .to_string()
            .contains("Events that employee-service sent until"),
        "{rewind}"
    );
}

#[tokio::test]
async fn a_purged_hire_comes_back_and_a_purged_clearance_is_raised_again() {
    let mut company = Company::reconciling(&[("OUTBOX_RETENTION", "1s")]).await;
    let leaver = company.employee().await;
    let laptop = company.asset_held_by(&leaver, "Laptop").await;
    company.hr.act(&leaver, "terminate").await.ok();
    let backup = company.back_up(EMPLOYEE).await;
    company.it.act(&laptop, "return").await.ok();
    let hired = company.hire("grace@example.org", json!({})).await;
    company
        .wait_until_purged("outbox_messages", &[RECRUITMENT, ASSET])
        .await;
    company.restore(EMPLOYEE, &backup).await;

    company.wait_until_healed(EMPLOYEE).await;
    assert_eq!(company.hr.get(&hired).await.ok()["firstName"], "Grace");
    let employee_ids = company
        .recruiter
        .column("/api/applications", "employeeId")
        .await;
    assert_eq!(employee_ids, [id(&hired)]);
    assert_eq!(company.requests(&hired).await, ["Laptop Pending"]);
    assert_eq!(company.hr.get(&leaver).await.ok()["equipmentCleared"], true);
}

#[tokio::test]
async fn a_producer_whose_witnesses_have_purged_wins_all_the_same_and_says_what_it_cannot_list() {
    let mut company =
        Company::reconciling(&[("OUTBOX_RETENTION", "1s"), ("INBOX_RETENTION", "2s")]).await;

    let employee = company.employee().await;
    let backup = company.back_up(EMPLOYEE).await;
    company.hr.act(&employee, "terminate").await.ok();
    company.settle().await;
    company
        .wait_until_purged("inbox_messages", &[RECRUITMENT, ASSET])
        .await;
    assert_eq!(company.rewind_counts().await, [0, 0, 0]);
    company.restore(EMPLOYEE, &backup).await;

    let rewind = company.wait_until_healed(EMPLOYEE).await;
    assert_eq!(company.try_to_assign(&employee).await, 200);
    let next = company.hr.post("/api/employees", Person::body()).await.ok();
    assert!(text(&next["employeeNumber"]) > "E100000", "{next}");
    let mut gaps = rewind["gaps"].as_array().unwrap().iter().map(text);
    assert!(
        gaps.any(|gap| gap.starts_with("asset-service had purged what it heard until")),
        "{rewind}"
    );
}

#[tokio::test]
async fn a_voiding_that_is_purged_is_a_part_of_the_present_state() {
    let mut company = Company::reconciling(&[("OUTBOX_RETENTION", "1s")]).await;
    let employees = company.back_up(EMPLOYEE).await;
    let ghost = company.employee().await;
    let assets = company.back_up(ASSET).await;
    company.restore(EMPLOYEE, &employees).await;
    company.wait_until_healed(EMPLOYEE).await;
    company
        .wait_until_purged("outbox_messages", &[EMPLOYEE])
        .await;
    company.restore(ASSET, &assets).await;
    company.wait_until_healed(ASSET).await;
    wait_for(true, async || company.is_voided(&ghost).await).await;
}
