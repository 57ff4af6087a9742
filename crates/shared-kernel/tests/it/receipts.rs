use shared_kernel::{
    Envelope,
    adapter::DeliveryStatus,
    postgres::{OutboxStatus, Repair},
};
use test_support::{wait_for, wait_until};
use tokio::sync::Semaphore;

use crate::rig::{Noted, Rig, Running, event, notes, record_effect};

const EVENTS: i64 = 1000;

async fn publish_to_a_stopped_ledger(rig: &Rig) -> Running {
    let relay = rig.relay();
    rig.stage(notes(EVENTS)).await;
    rig.wait_for_count(EVENTS, "outbox_messages WHERE status = 'Processed'")
        .await;
    relay
}

#[tokio::test]
async fn events_in_a_purged_queue_are_sent_again_oldest_first() {
    let rig = Rig::new().await;
    let _relay = publish_to_a_stopped_ledger(&rig).await;
    assert!(i64::from(rig.broker.purge("ledger.events").await) >= EVENTS);
    let _ledger = rig.ledger();
    rig.expect_handled_once(EVENTS).await;
    let steps = "(SELECT version - lag(version) OVER (PARTITION BY aggregate_id ORDER BY place) AS step FROM effects) e";
    assert_eq!(rig.db.count(&format!("{steps} WHERE step <> 1")).await, 0);
}

#[tokio::test]
async fn a_deleted_queue_is_healed_while_another_subscriber_gets_no_repeats() {
    let rig = Rig::new().await;
    let other = rig.broker.tap("#").await;
    let _relay = publish_to_a_stopped_ledger(&rig).await;
    rig.broker.delete("ledger.events").await;
    rig.stage([event("Noted", 99, 1)]).await;
    rig.wait_for_count(EVENTS + 1, "outbox_messages WHERE status = 'Processed'")
        .await;
    let _ledger = rig.ledger();
    rig.expect_handled_once(EVENTS + 1).await;
    assert_eq!(other.all().len() as i64, EVENTS + 1);
}

#[tokio::test]
async fn lost_receipts_are_asked_for_again_and_no_handler_runs_twice() {
    let rig = Rig::new().await;
    publish_to_a_stopped_ledger(&rig).await.stop().await;
    let ledger = rig.ledger();
    rig.wait_for_count(EVENTS, "effects").await;
    ledger.stop().await;
    assert!(rig.broker.purge("shop.receipts").await > 0);
    let _running = (rig.relay(), rig.ledger());
    rig.expect_handled_once(EVENTS).await;
}

#[tokio::test]
async fn a_stopped_or_slow_consumer_causes_no_resends() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let rig = Rig::new().await;
    let _relay = publish_to_a_stopped_ledger(&rig).await;
    rig.wait_for_count(1, "outbox_markers WHERE unanswered >= 2")
        .await;
    let _slow = Running::consumer(rig.consumer(rig.rabbit()).on(
        "shop",
        async |transaction, event: Envelope<Noted>| {
            if (event.aggregate_id.as_u128(), event.aggregate_version) == (10, 100) {
                drop(GATE.acquire().await?);
            }
            record_effect(transaction, event).await
        },
    ));
    wait_until(
        "most events",
        async || rig.db.count("effects").await,
        |handled| *handled > 900,
    )
    .await;
    let asked: i32 = rig.db.column("SELECT unanswered FROM outbox_markers").await[0];
    rig.wait_for_count(
        1,
        &format!("outbox_markers WHERE unanswered >= {asked} + 2"),
    )
    .await;
    GATE.add_permits(1);
    rig.expect_handled_once(EVENTS).await;
    assert_eq!(rig.db.count("outbox_deliveries WHERE resends > 0").await, 0);
}

#[tokio::test]
async fn a_refused_row_shows_the_receipts_that_came() {
    let mut rig = Rig::new().await;
    rig.outbox = rig.outbox.clone().consumer("narrow", ["shop.Noted"]);
    let _refusing = rig.broker.refuse_in("narrow.events", "shop.Noted").await;
    let _running = (rig.relay(), rig.ledger());
    let id = rig.stage([event("Noted", 1, 1)]).await[0];
    wait_for(
        (OutboxStatus::DeadLettered, DeliveryStatus::Handled),
        async || {
            let row = rig.row(id).await;
            (row.status, row.deliveries[0].status)
        },
    )
    .await;
}

#[tokio::test]
async fn garbage_in_the_receipt_queue_stops_nothing() {
    let rig = Rig::new().await;
    let _relay = rig.relay();
    let id = rig.stage([event("Noted", 1, 1)]).await[0];
    wait_for(["Processed"], async || rig.statuses().await).await;
    let report = |consumer: &str, at: &str| {
        let receipt = serde_json::json!({"eventId": id, "status": "Handled", "revision": 1, "atUtc": at, "error": "\0"});
        serde_json::json!({"consumer": consumer, "receipts": [receipt]}).to_string()
    };
    let now = "2026-01-01T00:00:00Z";
    let bodies = [
        "[".into(),
        report("a\0", now),
        report("ledger", "-9999-01-01T00:00:00Z"),
        report("ledger", now),
    ];
    rig.broker
        .send("shop.receipts", "outbox.Receipts", bodies)
        .await;
    wait_for(["Handled"], async || {
        rig.db
            .column::<String>("SELECT status FROM outbox_deliveries")
            .await
    })
    .await;
}

#[tokio::test]
async fn a_retired_consumers_receipts_can_be_waived() {
    let rig = Rig::new().await;
    let _relay = publish_to_a_stopped_ledger(&rig).await;
    let mut waiver = Repair::new("operator", "retired");
    for (dry_run, awaiting) in [(true, EVENTS), (false, 0)] {
        waiver.dry_run = dry_run;
        assert_eq!(rig.store.waive("ledger", &waiver).await.unwrap(), EVENTS);
        assert_eq!(
            rig.store
                .outbox_summary(Default::default())
                .await
                .unwrap()
                .awaiting_receipt,
            awaiting
        );
    }
    assert_eq!(
        rig.store
            .audit(None, 10)
            .await
            .unwrap()
            .iter()
            .map(|record| record.matched)
            .collect::<Vec<_>>(),
        [EVENTS]
    );
}
