//! A passing error in a handler never becomes a lasting one.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE};
use test_support::{wait_for, wait_until};

use super::checks::expect_dead_letters;
use crate::support::{
    company::Company,
    events::{deliver, staged_events, with_new_id},
};

#[tokio::test]
async fn cancelled_queries_use_no_attempt() {
    let company = Company::reconciling(&[("DEAD_LETTER_RETRY", "0")]).await;
    let leaver = company.employee().await;
    let db = &company.databases[ASSET];
    let lock = db.hold("SELECT FROM holders FOR UPDATE").await;
    company.hr.act(&leaver, "terminate").await.ok();
    let cancel = "SELECT pg_cancel_backend(pid)
                  FROM pg_stat_activity
                  WHERE datname = current_database() AND wait_event_type = 'Lock'";
    let mut cancelled = 0;
    let cancel_more = async || {
        cancelled += db.execute(cancel).await;
        cancelled
    };
    wait_until(
        "more cancels than a handler has attempts",
        cancel_more,
        |cancelled| *cancelled > 4,
    )
    .await;
    drop(lock);

    company.expect_green_and_agreement().await;
    assert_eq!(
        company.it.metric("inbox_handler_failures_total").await,
        Some(0.0)
    );
}

#[tokio::test]
async fn a_dead_letter_is_retried_by_itself_unless_it_can_never_work() {
    let company = Company::reconciling(&[("DEAD_LETTER_RETRY", "500ms")]).await;
    let leaver = company.employee().await;
    let db = &company.databases[ASSET];
    let mut unreadable = with_new_id(&staged_events(&company, EMPLOYEE, "true").await[0]);
    unreadable["data"] = json!({});
    unreadable["sourceService"] = json!("another-service");
    deliver(&company, ASSET, [unreadable]).await;
    expect_dead_letters(db, 1).await;
    db.break_table("holders").await;
    company.hr.act(&leaver, "terminate").await.ok();
    wait_for(1, async || {
        db.count("inbox_messages WHERE status = 'DeadLettered' AND revision > 2")
            .await
    })
    .await;
    company.expect_red("dead letters at asset-service: 1").await;

    db.mend_table("holders").await;
    expect_dead_letters(db, 1).await;
    let left = "inbox_messages
                WHERE status = 'DeadLettered'
                    AND revision = 1
                    AND source_service = 'another-service'";
    assert_eq!(db.count(left).await, 1);

    company
        .it
        .post(
            "/diagnostics/inbox/discard",
            json!({"status": "DeadLettered", "reason": "Garbage"}),
        )
        .await
        .ok();
    company.expect_green_and_agreement().await;
}
