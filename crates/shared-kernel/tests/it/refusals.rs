//! An event that the broker refuses holds up its own aggregate, and no other.

use std::{sync::Arc, time::Duration};

use shared_kernel::{
    Error,
    adapter::{Broker, Message, Outcome, Outgoing, Queue, Route, Subscription},
    async_trait,
    postgres::{Action, Filter, Repair, Target},
};
use test_support::wait_for;
use uuid::Uuid;

use crate::fixture::{Fixture, HOUR, event, quick_relay};

/// A named consumer's queue refuses `Poison`, until the future is awaited.
async fn with_a_refusing_consumer() -> (Fixture, impl Future<Output = ()>) {
    let mut fixture = Fixture::new().await;
    fixture.add_consumer("narrow", "shop.Poison");
    let stop_refusing = fixture
        .broker
        .refuse_in("narrow.events", "shop.Poison")
        .await;
    (fixture, stop_refusing)
}

async fn block_one_aggregate(fixture: &Fixture) -> Vec<Uuid> {
    let events = [
        event("Poison", 1, 1),
        event("Noted", 1, 2),
        event("Noted", 2, 1),
        event("Noted", 1, 3),
    ];
    let ids = fixture.stage(events).await;
    let blocked = ["DeadLettered", "Pending", "Processed", "Pending"];
    fixture.wait_for_statuses(blocked).await;
    ids
}

/// Gives the number of rows that were changed.
async fn repair(fixture: &Fixture, action: Action, event_id: Uuid) -> i64 {
    let mut filter = Filter::default();
    filter.event_id = Some(event_id);
    let repair = Repair::new("operator", "mended");
    let repairing = fixture
        .store
        .repair(action, &Target::Outbox, &filter, &repair);
    repairing.await.unwrap()
}

#[tokio::test]
async fn a_nacked_event_is_dead_lettered_and_its_replay_releases_its_aggregate_in_order() {
    let (fixture, stop_refusing) = with_a_refusing_consumer().await;
    let tap = fixture.broker.tap("#").await;
    let _relay = fixture.relay();
    let ids = block_one_aggregate(&fixture).await;

    let dead = fixture.row(ids[0]).await;
    assert_eq!(dead.retry_count, 3);
    assert_eq!(dead.processed_on_utc, None);
    let error = dead.error_message.unwrap();
    assert!(error.starts_with("narrow.events: the broker nacked"));
    assert_eq!(fixture.row(ids[3]).await.blocked_by, Some(ids[0]));

    stop_refusing.await;
    assert_eq!(repair(&fixture, Action::Replay, ids[0]).await, 1);
    fixture.wait_for_statuses(["Processed"; 4]).await;
    tap.expect_in_order(4).await;
    assert_eq!(fixture.row(ids[0]).await.error_message, None);
}

#[tokio::test]
async fn discarding_a_dead_letter_releases_the_rest() {
    let (fixture, _refusing) = with_a_refusing_consumer().await;
    let _relay = fixture.relay();
    let ids = block_one_aggregate(&fixture).await;

    assert_eq!(repair(&fixture, Action::Discard, ids[1]).await, 0);
    assert_eq!(repair(&fixture, Action::Discard, ids[0]).await, 1);
    let released = ["Discarded", "Processed", "Processed", "Processed"];
    fixture.wait_for_statuses(released).await;
}

#[tokio::test]
async fn a_refused_event_backs_off_while_others_flow() {
    let (fixture, _refusing) = with_a_refusing_consumer().await;
    let mut options = quick_relay();
    options.retry_base = HOUR;
    options.retry_max = HOUR;
    let _relay = fixture.relay_with(fixture.rabbit(), options);
    let poison = fixture.stage([event("Poison", 1, 1)]).await[0];
    fixture.wait_for_statuses(["Failed"]).await;

    fixture
        .stage([event("Noted", 1, 2), event("Noted", 2, 1)])
        .await;
    fixture
        .wait_for_statuses(["Failed", "Pending", "Processed"])
        .await;
    let row = fixture.row(poison).await;
    assert_eq!(row.retry_count, 1);
    assert!(row.next_attempt_at.unwrap() > row.occurred_at_utc + Duration::from_secs(1700));
}

#[tokio::test]
async fn with_no_ceiling_a_refused_event_is_tried_for_ever() {
    let (fixture, _refusing) = with_a_refusing_consumer().await;
    let mut options = quick_relay();
    options.max_attempts = 0;
    options.retry_max = Duration::from_millis(10);
    let _relay = fixture.relay_with(fixture.rabbit(), options);

    fixture.stage([event("Poison", 1, 1)]).await;
    let still_tried = "outbox_messages WHERE retry_count > 12 AND status <> 'DeadLettered'";
    fixture.wait_for_count(1, still_tried).await;
}

/// A broker that never declares the queue `narrow.events`, so that what is owed to it comes back.
struct WithoutNarrow(Arc<dyn Broker>);

#[async_trait]
impl Broker for WithoutNarrow {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        let mut others = queues.to_vec();
        others.retain(|queue| queue.name != "narrow.events");
        self.0.declare(&others).await
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        self.0.publish(batch).await
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        self.0.subscribe(queue, prefetch).await
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        self.0.depth(queue).await
    }
}

#[tokio::test]
async fn in_a_mixed_batch_exactly_the_routed_and_the_unwanted_become_processed() {
    let mut fixture = Fixture::new().await;
    fixture.add_consumer("narrow", "shop.Returned");
    let mut events = Vec::new();
    let mut expected = Vec::new();
    for n in 0..300 {
        // The formula gives runs of uneven lengths.
        let (name, status) = match n * n / 7 % 3 {
            0 => ("Noted", "Processed"),
            1 => ("Returned", "DeadLettered"),
            _ => ("Unwanted", "Processed"),
        };
        events.push(event(name, n + 1, 1));
        expected.push(status);
    }
    fixture.stage(events).await;

    let _relay = fixture.relay_with(Arc::new(WithoutNarrow(fixture.rabbit())), quick_relay());
    wait_for(expected, async || fixture.statuses().await).await;
    let wrongly_blamed = "outbox_messages WHERE status = 'Processed' AND retry_count > 0";
    assert_eq!(fixture.db.count(wrongly_blamed).await, 0);
}

#[tokio::test]
async fn a_message_that_kills_the_channel_is_refused_alone() {
    let fixture = Fixture::new().await;
    let of_size = |bytes| {
        let mut message = Message::default();
        message.id = Uuid::now_v7();
        message.body = vec![b' '; bytes];
        let route = Route::Topic {
            key: "shop.Unwanted".into(),
            mandatory: false,
        };
        Outgoing::new(route, message)
    };

    // RabbitMQ 4 takes 16 MiB, and earlier versions 128 MiB.
    let mut outcomes = Vec::new();
    for mebibytes in [17, 129] {
        let batch = [of_size(1), of_size(mebibytes << 20), of_size(1)];
        outcomes = fixture.rabbit().publish(&batch).await;
        if outcomes[1] != Outcome::Confirmed {
            break;
        }
    }
    assert!(
        matches!(
            outcomes[..],
            [Outcome::Confirmed, Outcome::Refused(_), Outcome::Confirmed]
        ),
        "{outcomes:?}"
    );
}
