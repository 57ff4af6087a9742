//! Queues that are someone else's to mend.

use std::{sync::Arc, time::Duration};

use shared_kernel::{
    Outbox, TaskState,
    adapter::{Failure, OutboxStore, Settlement},
    postgres::{Filter, OutboxStatus},
};
use test_support::{wait_for, wait_until};

use crate::rig::{Rig, Running, event, notes, quick_relay};

#[tokio::test]
async fn events_pass_an_outsiders_full_queue_in_order_and_have_one_effect() {
    let rig = Rig::new().await;
    let mend = rig.broker.refuse("#").await;
    let tap = rig.broker.tap("#").await;
    let _running = (rig.relay(), rig.ledger());
    let bypassed = rig.stage(notes(200)).await;
    rig.expect_handled_once(200).await;
    tap.expect_in_order(200).await;
    let steps = "(SELECT version - lag(version) OVER (PARTITION BY aggregate_id ORDER BY place) AS step FROM effects) e";
    assert_eq!(rig.db.count(&format!("{steps} WHERE step <> 1")).await, 0);

    mend.await;
    let plain = rig.stage([event("Noted", 99, 1)]).await[0];
    rig.wait_for_count(
        201,
        "outbox_messages WHERE status = 'Processed' AND retry_count = 0",
    )
    .await;
    assert_eq!(
        (
            rig.row(bypassed[0]).await.bypassed,
            rig.row(plain).await.bypassed
        ),
        (true, false)
    );
    let mut filter = Filter::default();
    filter.bypassed = Some(true);
    assert_eq!(
        rig.store
            .outbox_messages(&filter, None, 500)
            .await
            .unwrap()
            .items
            .len(),
        200
    );
    rig.expect_handled_once(201).await;
    assert_eq!(
        (
            rig.store.purge_outbox(Duration::ZERO).await.unwrap(),
            rig.db.count("outbox_bypasses").await
        ),
        (201, 0)
    );
}

#[tokio::test]
async fn an_event_with_no_named_consumer_is_bypassed_only_once_it_holds_up_one_that_has() {
    for (max_attempts, stuck) in [(1, "DeadLettered"), (9, "Failed")] {
        let rig = Rig::new().await;
        let mut options = quick_relay();
        (options.max_attempts, options.retry_base, options.retry_max) = (
            max_attempts,
            Duration::from_secs(3600),
            Duration::from_secs(3600),
        );
        let _refusing = rig.broker.refuse("#").await;
        let _running = (rig.relay_with(rig.rabbit(), options), rig.ledger());
        // More than one claim takes of an aggregate.
        let run = rig
            .stage((1..=20).map(|version| event("Unwanted", 1, version)))
            .await;
        let alone = rig.stage([event("Unwanted", 2, 1)]).await[0];
        rig.wait_for_count(2, &format!("outbox_messages WHERE status = '{stuck}'"))
            .await;
        assert_eq!(rig.db.count("outbox_bypasses").await, 0);

        rig.stage([event("Noted", 1, 21)]).await;
        rig.expect_handled_once(1).await;
        // The consumer can be quicker than the relay, which notes a bypass when it settles its
        // claim.
        wait_for(true, async || {
            rig.row(run[0]).await.bypassed && rig.row(run[19]).await.bypassed
        })
        .await;
        assert_eq!(format!("{:?}", rig.row(alone).await.status), stuck);
    }
}

#[tokio::test]
async fn an_event_that_is_parked_behind_one_in_flight_is_not_left_waiting() {
    let rig = Rig::new().await;
    let first = rig.stage([event("Unwanted", 1, 1)]).await[0];
    let claim = rig.store.claim(9).await.unwrap();
    rig.stage([event("Noted", 1, 2)]).await;
    assert!(rig.store.claim(9).await.unwrap().messages.is_empty());

    let mut failure = Failure::default();
    let mut settlement = Settlement::default();
    (failure.id, failure.refused) = (claim.messages[0].id, true);
    (settlement.unwanted, settlement.failed) = (vec![failure.id], vec![failure]);
    assert!(
        rig.store
            .settle(claim.id, &settlement)
            .await
            .unwrap()
            .unblocked
    );
    assert_eq!(rig.row(first).await.status, OutboxStatus::Pending);
}

fn failing(running: &Running) -> Vec<String> {
    let tasks = running.status.tasks().iter().map(|task| task.status());
    tasks
        .filter(|task| task.state == TaskState::Failing)
        .map(|task| format!("{}: {}", task.name, task.last_error.unwrap()))
        .collect()
}

#[tokio::test]
async fn a_queue_that_cannot_be_declared_holds_up_only_what_it_is_owed() {
    let mut rig = Rig::new().await;
    rig.outbox = rig.outbox.clone().consumer("narrow", ["shop.Owed"]);
    let reserved = rig.broker.reserve("narrow.events").await;
    let relay = rig.relay();
    let _ledger = rig.ledger();
    let owed = rig.stage([event("Owed", 98, 1)]).await[0];
    rig.stage(notes(20)).await;
    rig.expect_handled_once(20).await;
    let held = wait_until(
        "more tries than a refusal gets",
        async || rig.row(owed).await,
        |row| row.retry_count > 3,
    )
    .await;
    assert!(held.error_message.unwrap().contains("narrow.events"));
    assert!(
        failing(&relay)[0].starts_with("relay: the queue narrow.events"),
        "{:?}",
        failing(&relay)
    );

    drop(reserved);
    wait_for(OutboxStatus::Processed, async || rig.row(owed).await.status).await;
    assert!(rig.broker.depth("narrow.events").await >= Some(1));
    wait_for(None, async || relay.status.get().last_error).await;
}

#[tokio::test]
async fn a_pattern_that_is_taken_away_is_unbound_and_another_producers_is_not() {
    let mut rig = Rig::new().await;
    let mut sent = 0;
    for (patterns, expected_depth) in [
        (&["shop.*", "till.*"][..], 2),
        (&["shop.Noted"], 3),
        (&[], 3),
    ] {
        rig.outbox = Outbox::new("shop").subscriber("wide", patterns.iter().copied());
        let mut options = quick_relay();
        options.reconcile_after = Duration::from_secs(3600);
        let relay = rig.relay_with(rig.rabbit(), options);
        rig.stage([event("Noted", 1, sent + 1), event("Other", 1, sent + 2)])
            .await;
        sent += 2;
        rig.wait_for_count(sent, "outbox_messages WHERE status = 'Processed'")
            .await;
        relay.stop().await;
        wait_for(Some(expected_depth), async || {
            rig.broker.depth("wide.events").await
        })
        .await;
    }
    rig.outbox = Outbox::new("till");
    let _relay = rig.relay();
    rig.stage([event("Noted", 1, 7)]).await;
    wait_for(Some(4), async || rig.broker.depth("wide.events").await).await;
    rig.wait_for_count(0, "outbox_bindings").await;
    rig.broker.delete("till.receipts").await;
}

#[tokio::test]
async fn a_receipt_queue_that_refuses_shows_until_it_is_mended_and_stops_no_other() {
    let rig = Rig::new().await;
    let mend = rig.broker.refuse_in("wide.receipts", "nothing").await;
    let ledger = rig.ledger();
    wait_for(Some(0), async || rig.broker.depth("ledger.events").await).await;
    let mut foreign = event("Noted", 98, 1);
    foreign.source_service = "wide".into();
    rig.broker
        .send(
            "ledger.events",
            "Noted",
            [serde_json::to_vec(&foreign).unwrap()],
        )
        .await;
    wait_until(
        "the reporter's fault",
        async || failing(&ledger).join(""),
        |told| told.starts_with("reporter: reporting to wide"),
    )
    .await;

    let _relay = rig.relay();
    rig.stage(notes(20)).await;
    rig.wait_for_count(20, "outbox_deliveries WHERE status = 'Handled'")
        .await;
    assert!(ledger.status.get().last_error.unwrap().contains("nacked"));
    mend.await;
    wait_for(None, async || ledger.status.get().last_error).await;
}

#[tokio::test]
async fn one_replica_at_a_time_replaces_a_queue() {
    let rig = Rig::new().await;
    let queue = shared_kernel::adapter::Queue::receipts("shop");
    let broker = rig.rabbit();
    broker.declare(std::slice::from_ref(&queue)).await.unwrap();
    rig.broker.send(&queue.name, "Report", ["kept"]).await;
    wait_for(Some(1), async || rig.broker.depth(&queue.name).await).await;

    let another_replica = rig
        .broker
        .reserve(&format!("replacing.{}", queue.name))
        .await;
    assert!(
        broker
            .queue_repair()
            .unwrap()
            .replace(&queue)
            .await
            .is_err()
    );
    assert_eq!(rig.broker.depth(&queue.name).await, Some(1));

    drop(another_replica);
    wait_until(
        "its turn",
        async || broker.queue_repair().unwrap().replace(&queue).await,
        Result::is_ok,
    )
    .await
    .unwrap();
    assert_eq!(rig.broker.depth(&queue.name).await, Some(0));
    wait_until(
        "the turn to be given up",
        async || rig.rabbit().queue_repair().unwrap().replace(&queue).await,
        Result::is_ok,
    )
    .await
    .unwrap();
}

#[tokio::test]
async fn a_node_that_does_not_answer_is_passed_over() {
    let rig = Rig::new().await;
    let dead = test_support::Proxy::to(&rig.broker.url).await;
    dead.set(test_support::Link::Cut);
    let broker = rig.rabbit_at(&format!("{},{}", dead.url, rig.broker.url));
    let _running = (
        rig.relay_with(Arc::clone(&broker), quick_relay()),
        Running::consumer(rig.consumer(broker).on("shop", crate::rig::record_effect)),
    );
    rig.stage(notes(10)).await;
    rig.expect_handled_once(10).await;
}
