//! What looks a little like a rewind, and is none.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, Person, RECRUITMENT};
use test_support::{wait_for, wait_until};
use uuid::Uuid;

use crate::support::{company::Company, rewinds::update_links, system::new_system};

/// Makes the employee service's outbox look as if the receipts for an event had never come.
async fn lose_receipts(company: &Company) {
    // A receipt that came before the relay recorded the send has no time of sending, which an
    // awaited one needs.
    let forget = "UPDATE outbox_deliveries
                  SET status = 'Awaiting', revision = 0, sent_at_utc = now(), noted_at_utc = NULL";
    // Retention can purge the event first, and then another is needed.
    let send_and_forget = async || {
        company.employee().await;
        company.databases[EMPLOYEE].execute(forget).await
    };
    wait_until("a receipt to forget", send_and_forget, |forgotten| {
        *forgotten > 0
    })
    .await;
}

#[tokio::test]
async fn retention_restarts_and_lost_receipts_raise_no_alarm() {
    for retention in [
        [("OUTBOX_RETENTION", "1s"), ("INBOX_RETENTION", "30d")],
        [("OUTBOX_RETENTION", "1s"), ("INBOX_RETENTION", "2s")],
    ] {
        let mut company = Company::reconciling(&retention).await;
        // Everything is purged before it is compared.
        update_links(
            &company.databases[EMPLOYEE],
            "SET due_at = 'infinity', asked_at = 'epoch'",
        )
        .await;
        let hired = company.hire("grace@example.org", json!({})).await;
        company.hr.act(&hired, "terminate").await.ok();
        company.settle().await;
        wait_for(0, async || {
            company.databases[EMPLOYEE].count("outbox_messages").await
        })
        .await;
        for service in [EMPLOYEE, RECRUITMENT, ASSET] {
            company.replica(service).end("KILL").await;
            company.resume(service).await;
        }

        lose_receipts(&company).await;
        company.compare_notes().await;
        assert_eq!(company.rewind_counts().await, [0, 0, 0]);
    }
}

#[tokio::test]
async fn a_service_that_joins_late_and_an_outsider_raise_no_alarm() {
    let mut system = new_system().await;
    system
        .set("RECONCILE_AFTER", "200ms")
        .set("EXTRA_CONSUMERS", "payroll=employee.EmployeeLeaveStarted");
    let hr = system.start(EMPLOYEE).await;

    hr.create("employees", Person::body()).await;
    let asked_twice =
        "outbox_links WHERE side = 'Producer' AND asked_at > token + interval '2 seconds'";
    wait_for(2, async || {
        system.databases[EMPLOYEE].count(asked_twice).await
    })
    .await;
    let markers = system.databases[EMPLOYEE]
        .column::<i32>("SELECT coalesce(max(unanswered), 0) FROM outbox_markers")
        .await[0];
    assert!(
        system.broker.depth("asset-service.events").await <= Some(3 + markers as u32),
        "checks pile up"
    );

    let unknown = json!({
        "eventId": Uuid::now_v7(),
        "status": "Handled",
        "revision": 1,
        "atUtc": chrono::Utc::now(),
    });
    let database = system.databases[EMPLOYEE]
        .column::<Uuid>("SELECT database FROM outbox_identity")
        .await[0];
    let lie = json!({"to": database, "database": Uuid::now_v7(), "knows": Uuid::now_v7()});
    let reports = [
        json!({
            "consumer": "payroll",
            "receipts": [unknown],
            "marker": "check",
            "answer": lie,
        }),
        json!({"consumer": "asset-service", "marker": "check"}),
        json!({
            "consumer": "asset-service",
            "marker": "check",
            "answer": {"to": "nonsense\u{0}"},
        }),
    ];
    system
        .broker
        .send(
            "employee-service.receipts",
            "outbox.Receipts",
            reports.iter().map(ToString::to_string),
        )
        .await;

    let nonsense =
        json!({"producer": "employee-service", "marker": "check", "check": {"database": 7}});
    system
        .broker
        .send(
            "asset-service.events",
            "outbox.Marker",
            [nonsense.to_string()],
        )
        .await;
    wait_for(Some(0), async || {
        system.broker.depth("employee-service.receipts").await
    })
    .await;

    let others = [system.start(RECRUITMENT).await, system.start(ASSET).await];
    for db in &system.databases {
        wait_for((0, true), async || {
            (
                db.count("outbox_links WHERE agreed_at IS NULL").await,
                db.count("outbox_links").await > 0,
            )
        })
        .await;
        assert_eq!(db.count("outbox_rewinds").await, 0);
    }
    assert_eq!(system.broker.depth("payroll.events").await, Some(0));
    drop(others);
}
