//! A consumer has each effect once, and gives an event up only for that event's own fault.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement, TransactionTrait};
use serde_json::json;
use shared_kernel::{
    BoxError, Consumer, ConsumerOptions, Envelope, HandlerResult,
    adapter::{DeliveryStatus, InboxStore},
};
use test_support::{Link, Proxy, wait_for, wait_until};
use tokio::sync::Semaphore;

use crate::fixture::{Fixture, Noted, Running, body, event, notes, record_effect, store_at};

fn one_attempt() -> ConsumerOptions {
    let mut options = ConsumerOptions::default();
    options.max_attempts = 1;
    options
}

fn is_event(event: &Envelope<Noted>, aggregate: u128, version: i64) -> bool {
    event.aggregate_id.as_u128() == aggregate && event.aggregate_version == version
}

async fn inbox_statuses(fixture: &Fixture) -> Vec<String> {
    fixture.db.column("SELECT status FROM inbox_messages").await
}

#[tokio::test]
async fn an_event_delivered_five_times_has_one_effect() {
    let fixture = Fixture::new().await;
    let mut bodies = vec![body(&event("Noted", 1, 1)); 5];
    bodies.push(body(&event("Noted", 1, 2)));
    fixture.deliver(bodies).await;

    let _ledgers = [fixture.ledger(), fixture.ledger()];
    fixture.wait_for_count(1, "effects WHERE version = 2").await;
    assert_eq!(fixture.db.count("effects").await, 2);
}

#[tokio::test]
async fn a_crash_between_commit_and_ack_repeats_no_effect() {
    let fixture = Fixture::new().await;
    let proxy = Arc::new(Proxy::to(&fixture.broker.url).await);
    fixture.deliver([body(&event("Noted", 1, 1))]).await;

    let handlers_proxy = Arc::clone(&proxy);
    let lose_the_broker = move |transaction, event| {
        handlers_proxy.set(Link::HalfOpen);
        record_effect(transaction, event)
    };
    let consumer = fixture.consumer_on(fixture.rabbit_at(&proxy.url));
    let _crashing = Running::consumer(consumer.on("shop", lose_the_broker));
    fixture.wait_for_count(1, "effects").await;
    proxy.set(Link::Cut);
    fixture.wait_for_depth("ledger.events", 1).await;

    fixture.deliver([body(&event("Noted", 1, 2))]).await;
    let _ledger = fixture.ledger();
    fixture.wait_for_count(1, "effects WHERE version = 2").await;
    assert_eq!(fixture.db.count("effects").await, 2);
}

#[tokio::test]
async fn a_consumer_that_first_starts_late_gets_everything_in_turn() {
    let fixture = Fixture::new().await;
    let _relay = fixture.relay();
    fixture.stage(notes(500)).await;
    fixture.wait_for_processed(500).await;

    let _ledger = fixture.ledger();
    fixture.expect_handled_once(500).await;
    fixture.expect_effects_in_order().await;
}

#[tokio::test]
async fn garbage_neither_stops_the_consumer_nor_vanishes() {
    let fixture = Fixture::new().await;
    let mut newer = event("Noted", 1, 1);
    newer.schema_version = 2;
    let mut misshapen = event("Noted", 1, 2);
    misshapen.data = json!("text");
    let mut extended = event("Noted", 1, 4);
    extended.data = json!({"addedLater": true});
    let garbage = [
        b"\xff\0".to_vec(),
        b"{}".to_vec(),
        Vec::new(),
        body(&newer),
        body(&misshapen),
        body(&event("Odd", 1, 3)),
    ];
    fixture
        .deliver(garbage.iter().chain([&body(&extended)]))
        .await;

    let _ledger = fixture.ledger();
    fixture.wait_for_count(1, "effects").await;
    let never_tried = "inbox_messages WHERE status = 'DeadLettered' AND failed_attempts = 0";
    fixture.wait_for_count(6, never_tried).await;

    let bodies = "
        SELECT body
        FROM inbox_messages
        WHERE status = 'DeadLettered'";
    let kept: Vec<Vec<u8>> = fixture.db.column(bodies).await;
    assert!(garbage.iter().all(|body| kept.contains(body)));
}

#[tokio::test]
async fn a_database_outage_dead_letters_nothing() {
    let fixture = Fixture::new().await;
    let proxy = Arc::new(Proxy::to(&fixture.db.url).await);
    let store = store_at(&proxy.url).await;

    let handlers_proxy = Arc::clone(&proxy);
    let is_first_call = AtomicBool::new(true);
    let lose_the_database = move |transaction, event| {
        if is_first_call.swap(false, SeqCst) {
            handlers_proxy.set(Link::Cut);
        }
        async {
            let outcome = record_effect(transaction, event).await;
            // As text, the error no longer says that it is an outage.
            outcome.map_err(|error| error.to_string().into())
        }
    };
    let consumer = Consumer::new("ledger", store, fixture.rabbit()).options(one_attempt());
    fixture.deliver([body(&event("Noted", 1, 1))]).await;
    let ledger = Running::consumer(consumer.on("shop", lose_the_database));

    ledger.wait_for_error().await;
    proxy.set(Link::Whole);
    wait_for(["Handled"], async || inbox_statuses(&fixture).await).await;
    assert_eq!(fixture.db.count("effects").await, 1);
}

#[tokio::test]
async fn a_failing_event_is_tried_three_times_and_shows_at_its_producer_until_it_is_replayed() {
    static ATTEMPTS: AtomicU32 = AtomicU32::new(0);
    async fn fragile(
        transaction: Arc<DatabaseTransaction>,
        event: Envelope<Noted>,
    ) -> HandlerResult {
        let is_failing = is_event(&event, 99, 1);
        record_effect(Arc::clone(&transaction), event).await?;
        if is_failing {
            match ATTEMPTS.fetch_add(1, SeqCst) {
                0 => panic!("a bug"),
                1 => drop(transaction.execute_unprepared("a swallowed error").await),
                2 => return Err("no such customer".into()),
                _ => {}
            }
        }
        Ok(())
    }
    let fixture = Fixture::new().await;
    let _relay = fixture.relay();
    let _ledger = Running::consumer(fixture.consumer().on("shop", fragile));

    let id = fixture.stage([event("Noted", 99, 1)]).await[0];
    let delivery = async || fixture.row(id).await.deliveries.remove(0);
    let dead = wait_until("the dead letter", delivery, |seen| {
        seen.status == DeliveryStatus::DeadLettered
    })
    .await;
    assert_eq!(dead.error.as_deref(), Some("no such customer"));
    assert_eq!(ATTEMPTS.load(SeqCst), 3);

    fixture.stage([event("Noted", 99, 2)]).await;
    fixture.expect_handled_once(1).await;
    assert!(fixture.store.replay("ledger", id).await.unwrap());
    fixture.expect_handled_once(2).await;
}

#[tokio::test]
async fn a_dead_letter_is_replayed_once_its_type_has_a_handler() {
    let fixture = Fixture::new().await;
    let _relay = fixture.relay();
    let without_handler = Running::consumer(fixture.consumer());
    fixture.stage(notes(1)).await;
    fixture
        .wait_for_count(1, "outbox_deliveries WHERE status = 'DeadLettered'")
        .await;
    without_handler.stop().await;

    let _ledger = fixture.ledger();
    fixture.expect_handled_once(1).await;
}

#[tokio::test]
async fn one_failure_in_a_backlog_costs_its_neighbours_nothing() {
    let fixture = Fixture::new().await;
    fixture.deliver(notes(200).iter().map(body)).await;
    let fail_one = async |transaction, event: Envelope<Noted>| {
        let is_failing = is_event(&event, 3, 10);
        record_effect(transaction, event).await?;
        if is_failing { Err("no".into()) } else { Ok(()) }
    };
    let _ledger = Running::consumer(fixture.consumer().on("shop", fail_one));

    fixture.wait_for_count(200, "inbox_messages").await;
    let dead_letters = "inbox_messages WHERE status = 'DeadLettered'";
    assert_eq!(fixture.db.count(dead_letters).await, 1);
    assert_eq!(fixture.db.count("effects").await, 199);
}

#[tokio::test]
async fn a_slow_aggregate_holds_up_only_itself() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let fixture = Fixture::new().await;
    let hang_at_first = async |transaction, event: Envelope<Noted>| {
        if is_event(&event, 1, 1) {
            drop(GATE.acquire().await?);
        }
        record_effect(transaction, event).await
    };
    let _ledger = Running::consumer(fixture.consumer().on("shop", hang_at_first));
    let events = [
        event("Noted", 1, 1),
        event("Noted", 1, 2),
        event("Noted", 2, 7),
    ];
    fixture.deliver(events.iter().map(body)).await;

    let in_order = "SELECT version FROM effects ORDER BY sequence";
    let versions = async || fixture.db.column::<i64>(in_order).await;
    wait_for([7], versions).await;
    GATE.add_permits(1);
    wait_for([7, 1, 2], versions).await;
}

/// An application's own error, which is what a real handler returns.
#[derive(Debug, thiserror::Error)]
#[error("the ledger cannot be written")]
struct LedgerError(#[source] BoxError);

/// The aggregate's first digit chooses the statement, and its second how the error is wrapped.
async fn run_a_hopeless_statement(
    transaction: Arc<DatabaseTransaction>,
    event: Envelope<Noted>,
) -> HandlerResult {
    let aggregate = event.aggregate_id.as_u128();
    let (sql, parameters) = match aggregate / 10 {
        1 => ("SELECT pg_sleep(3600)", 0),
        2 => ("SELECT $1::integer", 0),
        _ => ("SELECT 1", 70_000),
    };
    let values = vec![1.into(); parameters];
    let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
    let Err(error) = transaction.execute_raw(statement).await else {
        return Ok(());
    };
    Err(match aggregate % 10 {
        0 => error.into(),
        1 => LedgerError(error.into()).into(),
        // As from `Outbox::stage`, or from an application that sorts its errors with the kernel's.
        _ => LedgerError(shared_kernel::Error::from(error).into()).into(),
    })
}

#[tokio::test]
async fn a_statement_that_can_never_work_or_never_ends_is_the_events_fault() {
    let fixture = Fixture::new().await;
    let events = [10, 20, 21, 22, 30, 31, 32].map(|aggregate| event("Noted", aggregate, 1));
    fixture.deliver(events.iter().map(body)).await;

    let mut options = one_attempt();
    options.handler_timeout = Duration::from_secs(2);
    let consumer = fixture.consumer().options(options);
    let _ledger = Running::consumer(consumer.on("shop", run_a_hopeless_statement));

    let tried_once = "inbox_messages WHERE status = 'DeadLettered' AND failed_attempts = 1";
    fixture.wait_for_count(7, tried_once).await;
    let sleeping = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    fixture.wait_for_count(0, sleeping).await;
}

#[tokio::test]
async fn a_wait_for_a_lock_uses_up_no_attempt() {
    let fixture = Fixture::new().await;
    let blocker = fixture.connection.begin().await.unwrap();
    blocker
        .execute_unprepared("LOCK TABLE effects")
        .await
        .unwrap();
    fixture.deliver([body(&event("Noted", 1, 1))]).await;

    let mut options = one_attempt();
    options.handler_timeout = Duration::from_secs(4);
    let consumer = fixture.consumer().options(options);
    let ledger = Running::consumer(consumer.on("shop", record_effect));

    ledger.wait_for_error().await;
    blocker.commit().await.unwrap();
    wait_for(["Handled"], async || inbox_statuses(&fixture).await).await;
}
