//! The asset database goes back.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person};

use crate::support::{company::Company, rewinds::lost_event_types};

#[tokio::test]
async fn it_is_sent_what_it_forgot_and_nothing_else() {
    let mut company = Company::reconciling(&[]).await;
    let leaver = company.employee().await;
    company.employee().await;
    let backup = company.back_up(ASSET).await;
    let joiner = company.hire("grace@example.org", json!({})).await;
    company.hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    let kit = company.it.column("/api/asset-requests", "id").await;
    company.databases[ASSET].restore(&backup).await;

    let rewind = company.wait_until_healed(ASSET).await;
    assert_eq!(company.it.column("/api/asset-requests", "id").await, kit);
    assert_eq!(company.try_to_assign(&joiner).await, 200);
    assert_eq!(company.try_to_assign(&leaver).await, 409);
    assert_eq!(
        lost_event_types(&company.it, &rewind).await,
        ["EquipmentRecovered"]
    );

    let count = company.databases[EMPLOYEE]
        .count("outbox_deliveries WHERE resends > 0 AND sequence <= 2")
        .await;
    assert_eq!(count, 0);
    assert_eq!(company.rewind_counts().await, [0, 0, 1]);
    company.expect_status(1).await;
}

#[tokio::test]
async fn a_clearance_whose_return_was_lost_is_withdrawn_until_that_is_recorded_again() {
    let mut company = Company::reconciling(&[]).await;
    let leaver = company.employee().await;
    let laptop = company.asset_held_by(&leaver, "Laptop").await;
    let backup = company.back_up(ASSET).await;
    company.hr.act(&leaver, "terminate").await.ok();
    company.it.act(&laptop, "return").await.ok();
    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;
    company.restore(ASSET, &backup).await;

    company.wait_until_healed(ASSET).await;
    assert_eq!(
        company.hr.get(&leaver).await.ok()["equipmentCleared"],
        false
    );

    company.it.act(&laptop, "return").await.ok();
    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;
}

#[tokio::test]
async fn a_dead_letter_that_was_replayed_since_is_replayed_again() {
    let mut company = Company::reconciling(&[]).await;
    company.databases[ASSET].break_table("holders").await;
    let employee = company.hr.create("employees", Person::body()).await;
    company
        .it
        .wait_for("/diagnostics/inbox", "/counts/DeadLettered", 1)
        .await;
    company.databases[ASSET].mend_table("holders").await;
    company.stop(ASSET).await;
    let backup = company.databases[ASSET].back_up().await;

    // Healing also retries whatever failed since the backup, and this failed well before it.
    backup
        .execute("UPDATE inbox_messages SET changed_at_utc = changed_at_utc - interval '1 hour'")
        .await;
    company.resume(ASSET).await;
    company
        .it
        .post(
            "/diagnostics/inbox/replay",
            json!({"status": "DeadLettered", "reason": "Mended"}),
        )
        .await
        .ok();

    company.restore(ASSET, &backup).await;
    company.wait_until_healed(ASSET).await;
    company
        .it
        .wait_for("/diagnostics/inbox", "/counts/DeadLettered", 0)
        .await;
    assert_eq!(company.try_to_assign(&employee).await, 200);
}

#[tokio::test]
async fn both_databases_go_back_to_different_times() {
    for (earlier, later) in [(EMPLOYEE, ASSET), (ASSET, EMPLOYEE)] {
        let mut company = Company::reconciling(&[]).await;
        let first = company.employee().await;
        let old = company.back_up(earlier).await;
        let second = company.employee().await;
        company.hr.act(&first, "terminate").await.ok();
        let new = company.back_up(later).await;
        let third = company.employee().await;

        company.stop(later).await;
        company.restore(earlier, &old).await;
        company.databases[later].restore(&new).await;
        company.resume(later).await;
        company.wait_until_healed(earlier).await;
        company.wait_until_healed(EMPLOYEE).await;
        company.compare_notes().await;
        let mut answers = Vec::new();
        for employee in [first, second, third] {
            answers.push(company.try_to_assign(&employee).await);
        }

        // Recruitment heard of the third, so the employee service voids them.
        assert_eq!(
            answers,
            if earlier == EMPLOYEE {
                [200, 409, 409]
            } else {
                [409, 200, 409]
            }
        );
    }
}
