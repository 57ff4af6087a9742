//! Handlers that take several events in one call: `on_batch` and `on_any`.

use std::sync::Arc;

use serde_json::json;
use shared_kernel::Envelope;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::fixture::{Fixture, Noted, Running, body, event, record_effect};

/// The versions 1 to 300. The even ones belong to one tenant and aggregate, and the odd ones to
/// another.
fn two_tenants_backlog(name_of: impl Fn(i64) -> &'static str) -> Vec<Vec<u8>> {
    let mut bodies = Vec::new();
    for version in 1..=300 {
        let tenant = 1 + version % 2;
        let event = event(name_of(version), tenant as u128, version).for_tenant(tenant);
        bodies.push(body(&event));
    }
    bodies
}

fn versions<T>(events: &[Envelope<T>]) -> Vec<i64> {
    events.iter().map(|event| event.aggregate_version).collect()
}

fn received<T>(mut receiver: UnboundedReceiver<T>) -> Vec<T> {
    std::iter::from_fn(|| receiver.try_recv().ok()).collect()
}

#[tokio::test]
async fn on_any_takes_each_event_that_has_no_handler_of_its_own() {
    let fixture = Fixture::new().await;
    let mut odd = event("Odd", 1, 1);
    odd.schema_version = 9;
    odd.data = json!("text");
    let mut newer = event("Noted", 1, 2);
    newer.schema_version = 2;
    fixture
        .deliver([&odd, &newer, &event("Noted", 1, 3)].map(body))
        .await;

    let (sender, receiver) = unbounded_channel();
    let take_any = move |_, events: Vec<Envelope>| {
        for event in events {
            sender.send(event).unwrap();
        }
        async { Ok(()) }
    };
    let consumer = fixture.consumer().on("shop", record_effect);
    let _ledger = Running::consumer(consumer.on_any(take_any));

    fixture.wait_for_count(1, "effects WHERE version = 3").await;
    fixture.wait_for_inbox(1, "DeadLettered").await;
    let taken = received(receiver);
    assert_eq!(taken[0].data, odd.data);
    assert!(taken.iter().all(|event| event.event_id == odd.event_id));
}

#[tokio::test]
async fn on_any_gets_a_backlog_in_runs_of_one_tenant_and_only_what_it_refuses_is_dead_lettered() {
    let fixture = Fixture::new().await;
    fixture.deliver(two_tenants_backlog(|_| "Odd")).await;

    let (sender, receiver) = unbounded_channel();
    let take_any = move |_, events: Vec<Envelope>| {
        let versions = versions(&events);
        let outcome = if versions.contains(&299) {
            Err("refused".into())
        } else {
            sender.send(versions).map_err(Into::into)
        };
        async { outcome }
    };
    let consumer = fixture.consumer().on("shop", record_effect);
    let _ledger = Running::consumer(consumer.on_any(take_any));

    fixture.wait_for_inbox(1, "DeadLettered").await;
    fixture.wait_for_inbox(299, "Handled").await;
    let mut calls = received(receiver);
    assert!(calls.iter().any(|call| call.len() > 1), "{calls:?}");

    calls.sort_by_key(|call| call[0] % 2);
    let even = (2..=300).step_by(2);
    let odd = (1..299).step_by(2);
    assert_eq!(calls.concat(), Vec::from_iter(even.chain(odd)));
}

#[tokio::test]
async fn a_batch_has_one_type_and_tenant_and_only_the_event_that_fails_alone_is_dead_lettered() {
    const REFUSED: i64 = 151;
    let fixture = Fixture::new().await;
    let name_of = |version: i64| if version % 50 == 0 { "Odd" } else { "Noted" };
    fixture.deliver(two_tenants_backlog(name_of)).await;

    let (sender, receiver) = unbounded_channel();
    let handler = move |transaction: Arc<_>, events: Vec<Envelope<Noted>>| {
        let sent = sender.send(versions(&events));
        async move {
            for event in events {
                if event.aggregate_version == REFUSED {
                    return Err("refused".into());
                }
                record_effect(Arc::clone(&transaction), event).await?;
            }
            Ok(sent?)
        }
    };
    let consumer = fixture.consumer().on_batch("shop", handler);
    let _ledger = Running::consumer(consumer.on_any(async |_, _| Ok(())));

    let tried_three_times = "inbox_messages WHERE status = 'DeadLettered' AND failed_attempts = 3";
    fixture.wait_for_count(1, tried_three_times).await;
    fixture.wait_for_inbox(299, "Handled").await;

    let noted = (1..=300).filter(|&version| name_of(version) == "Noted" && version != REFUSED);
    let (odd, even): (Vec<i64>, Vec<i64>) = noted.partition(|version| version % 2 == 1);
    let by_aggregate = "
        SELECT version
        FROM effects
        ORDER BY aggregate_id, sequence";
    let handled: Vec<i64> = fixture.db.column(by_aggregate).await;
    assert_eq!(handled, [even, odd].concat());

    let calls = received(receiver);
    assert!(calls.iter().any(|call| call.len() > 1), "{calls:?}");
    let mut neighbours = calls.iter().flat_map(|call| call.windows(2));
    assert!(neighbours.all(|pair| pair[1] == pair[0] + 2), "{calls:?}");
}
