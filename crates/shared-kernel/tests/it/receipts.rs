//! A producer learns who has handled each event, and sends again only what was lost.

use serde_json::json;
use shared_kernel::{
    Envelope,
    adapter::DeliveryStatus,
    postgres::{OutboxStatus, Repair},
};
use test_support::{wait_for, wait_until};
use tokio::sync::Semaphore;

use crate::fixture::{Fixture, Noted, Running, event, notes, record_effect};

const EVENTS: i64 = 1000;

/// Gives the relay, which is still running.
async fn publish_to_a_stopped_ledger(fixture: &Fixture) -> Running {
    let relay = fixture.relay();
    fixture.stage(notes(EVENTS)).await;
    fixture.wait_for_processed(EVENTS).await;
    relay
}

#[tokio::test]
async fn events_in_a_purged_queue_are_sent_again_oldest_first() {
    let fixture = Fixture::new().await;
    let _relay = publish_to_a_stopped_ledger(&fixture).await;
    assert!(i64::from(fixture.broker.purge("ledger.events").await) >= EVENTS);

    let _ledger = fixture.ledger();
    fixture.expect_handled_once(EVENTS).await;
    fixture.expect_effects_in_order().await;
}

#[tokio::test]
async fn a_deleted_queue_is_healed_while_another_subscriber_gets_no_repeats() {
    let fixture = Fixture::new().await;
    let other_subscriber = fixture.broker.tap("#").await;
    let _relay = publish_to_a_stopped_ledger(&fixture).await;
    fixture.broker.delete("ledger.events").await;
    fixture.stage([event("Noted", 99, 1)]).await;
    fixture.wait_for_processed(EVENTS + 1).await;

    let _ledger = fixture.ledger();
    fixture.expect_handled_once(EVENTS + 1).await;
    assert_eq!(other_subscriber.all().len() as i64, EVENTS + 1);
}

#[tokio::test]
async fn lost_receipts_are_asked_for_again_and_no_handler_runs_twice() {
    let fixture = Fixture::new().await;
    publish_to_a_stopped_ledger(&fixture).await.stop().await;
    let ledger = fixture.ledger();
    fixture.wait_for_count(EVENTS, "effects").await;
    ledger.stop().await;
    assert!(fixture.broker.purge("shop.receipts").await > 0);

    let _relay = fixture.relay();
    let _ledger = fixture.ledger();
    fixture.expect_handled_once(EVENTS).await;
}

#[tokio::test]
async fn a_stopped_or_slow_consumer_causes_no_resends() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let fixture = Fixture::new().await;
    let _relay = publish_to_a_stopped_ledger(&fixture).await;
    fixture
        .wait_for_count(1, "outbox_markers WHERE unanswered >= 2")
        .await;

    let hang_at_the_last = async |transaction, event: Envelope<Noted>| {
        if event.aggregate_id.as_u128() == 10 && event.aggregate_version == 100 {
            drop(GATE.acquire().await?);
        }
        record_effect(transaction, event).await
    };
    let _ledger = Running::consumer(fixture.consumer().on("shop", hang_at_the_last));
    let effects = async || fixture.db.count("effects").await;
    wait_until("most events", effects, |handled| *handled > 900).await;

    let unanswered = "SELECT unanswered FROM outbox_markers";
    let markers: i32 = fixture.db.column(unanswered).await[0];
    let asked_twice_more = format!("outbox_markers WHERE unanswered >= {markers} + 2");
    fixture.wait_for_count(1, &asked_twice_more).await;

    GATE.add_permits(1);
    fixture.expect_handled_once(EVENTS).await;
    let resent = "outbox_deliveries WHERE resends > 0";
    assert_eq!(fixture.db.count(resent).await, 0);
}

#[tokio::test]
async fn a_refused_row_shows_the_receipts_that_came() {
    let mut fixture = Fixture::new().await;
    fixture.add_consumer("narrow", "shop.Noted");
    let _refusing = fixture
        .broker
        .refuse_in("narrow.events", "shop.Noted")
        .await;
    let _relay = fixture.relay();
    let _ledger = fixture.ledger();

    let id = fixture.stage([event("Noted", 1, 1)]).await[0];
    let shown = async || {
        let row = fixture.row(id).await;
        (row.status, row.deliveries[0].status)
    };
    wait_for((OutboxStatus::DeadLettered, DeliveryStatus::Handled), shown).await;
}

#[tokio::test]
async fn garbage_in_the_receipt_queue_stops_nothing() {
    let fixture = Fixture::new().await;
    let _relay = fixture.relay();
    let id = fixture.stage([event("Noted", 1, 1)]).await[0];
    fixture.wait_for_statuses(["Processed"]).await;

    let report = |consumer: &str, at: &str| {
        let receipt = json!({
            "eventId": id,
            "status": "Handled",
            "revision": 1,
            "atUtc": at,
            "error": "\0",
        });
        json!({"consumer": consumer, "receipts": [receipt]}).to_string()
    };
    let now = "2026-01-01T00:00:00Z";
    let bodies = [
        "[".into(),
        report("a\0", now),
        report("ledger", "-9999-01-01T00:00:00Z"),
        report("ledger", now),
    ];
    fixture
        .broker
        .send("shop.receipts", "outbox.Receipts", bodies)
        .await;

    let statuses = "SELECT status FROM outbox_deliveries";
    wait_for(["Handled"], async || {
        fixture.db.column::<String>(statuses).await
    })
    .await;
}

#[tokio::test]
async fn a_retired_consumers_receipts_can_be_waived() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let _relay = publish_to_a_stopped_ledger(&fixture).await;

    let mut waiver = Repair::new("operator", "retired");
    waiver.dry_run = true;
    assert_eq!(store.waive("ledger", &waiver).await.unwrap(), EVENTS);
    assert_eq!(fixture.summary().await.awaiting_receipt, EVENTS);

    waiver.dry_run = false;
    assert_eq!(store.waive("ledger", &waiver).await.unwrap(), EVENTS);
    assert_eq!(fixture.summary().await.awaiting_receipt, 0);

    let audit = store.audit(None, 10).await.unwrap();
    let matched: Vec<_> = audit.iter().map(|record| record.matched).collect();
    assert_eq!(matched, [EVENTS]);
}
