//! A queue or a node that someone else must repair stops nothing but its own traffic.

use std::sync::Arc;

use shared_kernel::{
    Outbox, TaskState,
    adapter::{Failure, OutboxStore, Settlement},
    postgres::{Filter, OutboxStatus},
};
use test_support::{Link, Proxy, wait_for, wait_until};

use crate::fixture::{Fixture, HOUR, Running, body, event, notes, quick_relay, record_effect};

/// Each task that is Failing, as its name and its error.
fn failures(running: &Running) -> Vec<String> {
    let tasks = running.status.tasks().iter().map(|task| task.status());
    tasks
        .filter(|task| task.state == TaskState::Failing)
        .map(|task| format!("{}: {}", task.name, task.last_error.unwrap()))
        .collect()
}

#[tokio::test]
async fn events_pass_an_outsiders_full_queue_in_order_and_have_one_effect() {
    let fixture = Fixture::new().await;
    let stop_refusing = fixture.broker.refuse("#").await;
    let tap = fixture.broker.tap("#").await;
    let _relay = fixture.relay();
    let _ledger = fixture.ledger();
    let bypassed = fixture.stage(notes(200)).await;
    fixture.expect_handled_once(200).await;
    tap.expect_in_order(200).await;
    fixture.expect_effects_in_order().await;

    stop_refusing.await;
    let plain = fixture.stage([event("Noted", 99, 1)]).await[0];
    let sent_at_once = "outbox_messages WHERE status = 'Processed' AND retry_count = 0";
    fixture.wait_for_count(201, sent_at_once).await;
    assert!(fixture.row(bypassed[0]).await.bypassed);
    assert!(!fixture.row(plain).await.bypassed);

    let mut filter = Filter::default();
    filter.bypassed = Some(true);
    let found = fixture.store.outbox_messages(&filter, None, 500).await;
    assert_eq!(found.unwrap().items.len(), 200);

    fixture.expect_handled_once(201).await;
    assert_eq!(fixture.purge_outbox().await, 201);
    assert_eq!(fixture.db.count("outbox_bypasses").await, 0);
}

#[tokio::test]
async fn an_event_with_no_named_consumer_is_bypassed_only_once_it_holds_up_one_that_has() {
    for (max_attempts, stuck_status) in [(1, OutboxStatus::DeadLettered), (9, OutboxStatus::Failed)]
    {
        let fixture = Fixture::new().await;
        let mut options = quick_relay();
        options.max_attempts = max_attempts;
        options.retry_base = HOUR;
        options.retry_max = HOUR;
        let _refusing = fixture.broker.refuse("#").await;
        let _relay = fixture.relay_with(fixture.rabbit(), options);
        let _ledger = fixture.ledger();

        // This is more than one claim takes of an aggregate.
        let events = (1..=20).map(|version| event("Unwanted", 1, version));
        let blockers = fixture.stage(events).await;
        let alone = fixture.stage([event("Unwanted", 2, 1)]).await[0];
        let stuck = format!("outbox_messages WHERE status = '{stuck_status:?}'");
        fixture.wait_for_count(2, &stuck).await;
        assert_eq!(fixture.db.count("outbox_bypasses").await, 0);

        fixture.stage([event("Noted", 1, 21)]).await;
        fixture.expect_handled_once(1).await;
        // The consumer can be quicker than the relay, which notes a bypass when it settles its
        // claim.
        for id in [blockers[0], blockers[19]] {
            wait_for(true, async || fixture.row(id).await.bypassed).await;
        }
        assert_eq!(fixture.row(alone).await.status, stuck_status);
    }
}

#[tokio::test]
async fn an_event_that_is_parked_behind_one_in_flight_is_not_left_waiting() {
    let fixture = Fixture::new().await;
    let first = fixture.stage([event("Unwanted", 1, 1)]).await[0];
    let claim = fixture.claim(9).await;
    fixture.stage([event("Noted", 1, 2)]).await;
    assert!(fixture.claim(9).await.messages.is_empty());

    let mut failure = Failure::default();
    failure.id = claim.messages[0].id;
    failure.refused = true;
    let mut settlement = Settlement::default();
    settlement.unwanted = vec![failure.id];
    settlement.failed = vec![failure];
    let settled = fixture.store.settle(claim.id, &settlement).await.unwrap();

    assert!(settled.unblocked);
    assert_eq!(fixture.row(first).await.status, OutboxStatus::Pending);
}

#[tokio::test]
async fn a_queue_that_cannot_be_declared_holds_up_only_what_it_is_owed() {
    let mut fixture = Fixture::new().await;
    fixture.add_consumer("narrow", "shop.Owed");
    let reserved = fixture.broker.reserve("narrow.events").await;
    let relay = fixture.relay();
    let _ledger = fixture.ledger();
    let owed = fixture.stage([event("Owed", 98, 1)]).await[0];
    fixture.stage(notes(20)).await;
    fixture.expect_handled_once(20).await;

    let owed_row = async || fixture.row(owed).await;
    let held = wait_until("more tries than a refusal gets", owed_row, |row| {
        row.retry_count > 3
    })
    .await;
    assert!(held.error_message.unwrap().contains("narrow.events"));
    let failures = failures(&relay);
    assert!(
        failures[0].starts_with("relay: the queue narrow.events"),
        "{failures:?}"
    );

    drop(reserved);
    wait_for(OutboxStatus::Processed, async || owed_row().await.status).await;
    assert!(fixture.broker.depth("narrow.events").await >= Some(1));
    wait_for(None, async || relay.last_error()).await;
}

#[tokio::test]
async fn a_pattern_that_is_taken_away_is_unbound_and_another_producers_is_not() {
    let mut fixture = Fixture::new().await;
    let mut sent = 0;
    let settings: [(&[&str], u32); 3] =
        [(&["shop.*", "till.*"], 2), (&["shop.Noted"], 3), (&[], 3)];
    for (patterns, expected_depth) in settings {
        fixture.outbox = Outbox::new("shop").subscriber("wide", patterns.iter().copied());
        let mut options = quick_relay();
        options.reconcile_after = HOUR;
        let relay = fixture.relay_with(fixture.rabbit(), options);

        let events = [event("Noted", 1, sent + 1), event("Other", 1, sent + 2)];
        fixture.stage(events).await;
        sent += 2;
        fixture.wait_for_processed(sent).await;
        relay.stop().await;
        fixture.wait_for_depth("wide.events", expected_depth).await;
    }

    fixture.outbox = Outbox::new("till");
    let _relay = fixture.relay();
    fixture.stage([event("Noted", 1, 7)]).await;
    fixture.wait_for_depth("wide.events", 4).await;
    fixture.wait_for_count(0, "outbox_bindings").await;
    fixture.broker.delete("till.receipts").await;
}

#[tokio::test]
async fn a_receipt_queue_that_refuses_shows_until_it_is_mended_and_stops_no_other() {
    let fixture = Fixture::new().await;
    let stop_refusing = fixture.broker.refuse_in("wide.receipts", "nothing").await;
    let ledger = fixture.ledger();
    fixture.wait_for_depth("ledger.events", 0).await;

    let mut from_wide = event("Noted", 98, 1);
    from_wide.source_service = "wide".into();
    fixture
        .broker
        .send("ledger.events", "Noted", [body(&from_wide)])
        .await;
    let shown = async || failures(&ledger).concat();
    wait_until("the reporter's failure", shown, |text| {
        text.starts_with("reporter: reporting to wide")
    })
    .await;

    let _relay = fixture.relay();
    fixture.stage(notes(20)).await;
    fixture.wait_for_receipts(20).await;
    assert!(ledger.last_error().unwrap().contains("nacked"));

    stop_refusing.await;
    wait_for(None, async || ledger.last_error()).await;
}

#[tokio::test]
async fn a_node_that_does_not_answer_is_passed_over() {
    let fixture = Fixture::new().await;
    let dead_node = Proxy::to(&fixture.broker.url).await;
    dead_node.set(Link::Cut);
    let broker = fixture.rabbit_at(&format!("{},{}", dead_node.url, fixture.broker.url));
    let _relay = fixture.relay_with(Arc::clone(&broker), quick_relay());
    let _ledger = Running::consumer(fixture.consumer_on(broker).on("shop", record_effect));

    fixture.stage(notes(10)).await;
    fixture.expect_handled_once(10).await;
}
