//! A service that is given an empty database, or another installation's.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE};
use test_support::{TestDatabase, wait_until};

use crate::support::{
    company::Company,
    database::database_time,
    rewinds::{REWINDS, rewind_path, update_links},
};

impl Company {
    /// Waits until the service has had several more answers from each witness.
    async fn wait_for_more_answers(&self) {
        for _ in 0..3 {
            let db = &self.databases[EMPLOYEE];
            let since = database_time(db).await;
            let behind = format!(
                "outbox_links
                 WHERE side = 'Producer' AND NOT (is_answered AND asked_at > '{since}')"
            );
            wait_until(
                "answers",
                async || db.count(&behind).await,
                |count| *count == 0,
            )
            .await;
        }
    }
}

#[tokio::test]
async fn a_mistyped_url_voids_nobody_and_leaves_no_trace() {
    let mut elsewhere = Company::reconciling(&[]).await;
    elsewhere.employee().await;
    let others = elsewhere.back_up(EMPLOYEE).await;
    drop(elsewhere);
    let mut company = Company::reconciling(&[]).await;
    let employee = company.employee().await;
    company.compare_notes().await;
    let right = company.back_up(EMPLOYEE).await;

    for wrong in [TestDatabase::create().await, others] {
        company.stop(EMPLOYEE).await;
        right.restore(&company.databases[EMPLOYEE]).await;
        company.databases[EMPLOYEE].restore(&wrong).await;
        company.resume(EMPLOYEE).await;
        company
            .hr
            .wait_for(REWINDS, "/items/0/status", "Foreign")
            .await;
        let status = company.expect_status(1).await;
        assert!(status.contains("check DATABASE_URL"));
        company.wait_for_more_answers().await;
        assert_eq!(company.rewind_counts().await, [1, 0, 0]);

        company.restore(EMPLOYEE, &right).await;
        company.compare_notes().await;
        assert_eq!(company.rewind_counts().await, vec![0, 0, 0]);
        assert_eq!(company.try_to_assign(&employee).await, 200);
    }
}

#[tokio::test]
async fn an_empty_database_is_foreign_also_to_witnesses_that_have_met_no_other() {
    let mut company = Company::reconciling(&[]).await;
    let employee = company.employee().await;
    company.stop(EMPLOYEE).await;
    // As they are just after their upgrade from the first release.
    for db in &company.databases {
        update_links(db, "SET peer_database = NULL, peer_token = NULL").await;
    }
    company.databases[EMPLOYEE]
        .restore(&TestDatabase::create().await)
        .await;
    company.resume(EMPLOYEE).await;
    company
        .hr
        .wait_for(REWINDS, "/items/0/status", "Foreign")
        .await;
    company.wait_for_more_answers().await;
    assert_eq!(company.try_to_assign(&employee).await, 200);
}

#[tokio::test]
async fn an_acknowledged_employee_database_takes_the_old_ones_place() {
    let mut company = Company::reconciling(&[]).await;
    let hired = company.hire("grace@example.org", json!({})).await;
    let ghost = company.employee().await;
    company
        .restore(EMPLOYEE, &TestDatabase::create().await)
        .await;
    let rewinds = company
        .hr
        .wait_for(REWINDS, "/items/0/status", "Foreign")
        .await;
    company
        .hr
        .act_with(
            &rewind_path(&rewinds["items"][0]),
            "acknowledge",
            json!({"reason": "No backup"}),
        )
        .await
        .ok();

    assert_eq!(
        company.wait_until_healed(EMPLOYEE).await["lostEventCount"],
        2
    );
    assert_eq!(company.try_to_assign(&hired).await, 200);
    assert_eq!(company.try_to_assign(&ghost).await, 409);
    company.hr.get(&hired).await.ok();
    company.expect_status(0).await;
}

#[tokio::test]
async fn what_a_wrong_database_swallowed_is_sent_again_and_an_acknowledged_one_is_filled() {
    let mut company = Company::reconciling(&[]).await;
    let early = company.employee().await;
    let leaver = company.employee().await;
    company.stop(ASSET).await;
    let right = company.databases[ASSET].back_up().await;
    company.databases[ASSET]
        .restore(&TestDatabase::create().await)
        .await;
    company.resume(ASSET).await;
    company
        .it
        .wait_for(REWINDS, "/items/0/status", "Foreign")
        .await;

    let swallowed = company.employee().await;
    company.wait_for_more_answers().await;
    assert_eq!(company.try_to_assign(&early).await, 422);
    company.hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    assert_eq!(
        company.hr.get(&leaver).await.ok()["equipmentCleared"],
        false
    );

    company.restore(ASSET, &right).await;
    company.wait_until_healed(ASSET).await;
    assert_eq!(company.try_to_assign(&swallowed).await, 200);

    company.restore(ASSET, &TestDatabase::create().await).await;
    let rewinds = company
        .it
        .wait_for(REWINDS, "/items/0/status", "Foreign")
        .await;
    company
        .it
        .act_with(
            &rewind_path(&rewinds["items"][0]),
            "acknowledge",
            json!({"reason": "No backup"}),
        )
        .await
        .ok();
    company.wait_until_healed(ASSET).await;
    assert_eq!(company.try_to_assign(&early).await, 200);
    assert_eq!(company.try_to_assign(&swallowed).await, 200);
    assert_eq!(company.rewind_counts().await, [0, 0, 1]);
}
