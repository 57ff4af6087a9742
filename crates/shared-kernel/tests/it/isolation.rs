//! A consumer's trouble stays with the events, the tenant or the replica that has it.

use std::{
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
};

use sea_orm::{ConnectionTrait, DatabaseTransaction};
use shared_kernel::{
    Consumer, ConsumerOptions, Envelope, HandlerResult, Relay, postgres::PostgresStore,
};
use test_support::{Link, Proxy, wait_for, wait_until};
use tokio::sync::Semaphore;

use crate::fixture::{Fixture, HOUR, Noted, Running, event, notes, record_effect, store_at};

const WAITING_FOR_A_LOCK: &str =
    "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

fn of_tenant(tenant: i64, aggregates: RangeInclusive<u128>, version: i64) -> Vec<Envelope> {
    aggregates
        .map(|aggregate| event("Noted", aggregate, version).for_tenant(tenant))
        .collect()
}

fn without_handler_timeout() -> ConsumerOptions {
    let mut options = ConsumerOptions::default();
    options.handler_timeout = HOUR;
    options
}

async fn behind_the_tenants_lock(
    transaction: Arc<DatabaseTransaction>,
    event: Envelope<Noted>,
) -> HandlerResult {
    let tenant = event.tenant_id.unwrap();
    let lock = format!("SELECT pg_advisory_xact_lock_shared({tenant})");
    transaction.execute_unprepared(&lock).await?;
    record_effect(transaction, event).await
}

#[tokio::test]
async fn events_that_wait_for_a_lock_keep_their_order_and_hold_no_slot() {
    let fixture = Fixture::new().await;
    let lock = fixture.db.hold("SELECT pg_advisory_xact_lock(1)").await;
    let consumer = fixture.consumer().options(without_handler_timeout());
    let ledger = Running::consumer(consumer.on("shop", behind_the_tenants_lock));
    let _relay = fixture.relay();
    let locked_out = [of_tenant(1, 1..=8, 1), of_tenant(1, 1..=8, 2)].concat();
    fixture.stage(locked_out).await;
    wait_for(16, async || ledger.status.held()).await;

    fixture.stage(of_tenant(2, 11..=12, 1)).await;
    fixture.wait_for_count(2, "effects").await;
    fixture.wait_for_count(0, WAITING_FOR_A_LOCK).await;
    let another_replica = PostgresStore::open(&fixture.connection).await.unwrap();
    let held_elsewhere = async || another_replica.held_elsewhere("ledger").await.unwrap();
    wait_for(16, held_elsewhere).await;

    drop(lock);
    fixture.expect_handled_once(18).await;
    fixture.expect_effects_in_order().await;
    let resent = "outbox_deliveries WHERE resends > 0";
    assert_eq!(fixture.db.count(resent).await, 0);
    wait_for(0, held_elsewhere).await;
}

#[tokio::test]
async fn an_event_gets_its_turn_at_a_lock_whose_queue_never_empties() {
    // The loop is in the server, so that no pause of this process lets the queue run empty.
    const TAKE_TURNS: &str = "
        DO $$ BEGIN
            WHILE NOT EXISTS (SELECT FROM effects) LOOP
                PERFORM pg_advisory_lock(1);
                PERFORM pg_sleep(0.3);
                PERFORM pg_advisory_unlock(1);
            END LOOP;
        END $$";
    let fixture = Fixture::new().await;
    let take_turns = || fixture.db.execute(TAKE_TURNS);

    let handle_an_event = async {
        fixture.wait_for_count(2, WAITING_FOR_A_LOCK).await;
        let _relay = fixture.relay();
        let consumer = fixture.consumer().options(ConsumerOptions::default());
        let _ledger = Running::consumer(consumer.on("shop", behind_the_tenants_lock));
        fixture.stage(of_tenant(1, 1..=1, 1)).await;
        fixture.expect_handled_once(1).await;
    };
    tokio::join!(handle_an_event, take_turns(), take_turns(), take_turns());
}

#[tokio::test]
async fn a_handler_that_hides_the_cause_of_its_error_is_not_dead_lettered_for_a_short_wait() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let fixture = Fixture::new().await;
    let lock = fixture.db.hold("SELECT pg_advisory_xact_lock(1)").await;
    let hide_the_cause = async |transaction, event| {
        CALLS.fetch_add(1, SeqCst);
        let outcome = behind_the_tenants_lock(transaction, event).await;
        outcome.map_err(|_| "it cannot be saved".into())
    };
    let mut options = without_handler_timeout();
    options.max_attempts = 1;
    let _relay = fixture.relay();
    let consumer = fixture.consumer().options(options);
    let _ledger = Running::consumer(consumer.on("shop", hide_the_cause));

    fixture.stage(of_tenant(1, 1..=1, 1)).await;
    wait_for(2, async || CALLS.load(SeqCst)).await;
    drop(lock);
    fixture.expect_handled_once(1).await;
}

#[tokio::test]
async fn events_that_wait_for_a_retry_hold_no_slot() {
    let fixture = Fixture::new().await;
    let fail_the_first_200 = async |transaction, event: Envelope<Noted>| {
        if event.aggregate_id.as_u128() <= 200 {
            return Err("no".into());
        }
        record_effect(transaction, event).await
    };
    let mut options = without_handler_timeout();
    options.retry_base = HOUR;
    options.max_attempts = 9;
    let consumer = fixture.consumer().options(options);
    let ledger = Running::consumer(consumer.on("shop", fail_the_first_200));
    let _relay = fixture.relay();
    fixture.stage(of_tenant(1, 1..=200, 1)).await;
    wait_for(200, async || ledger.status.held()).await;

    let later = [of_tenant(1, 201..=201, 1), of_tenant(2, 202..=202, 1)].concat();
    fixture.stage(later).await;
    fixture.expect_handled_once(2).await;
}

#[tokio::test]
async fn a_tenant_whose_handlers_hang_leaves_a_slot() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let fixture = Fixture::new().await;
    let hang_for_tenant_1 = async |transaction, event: Envelope<Noted>| {
        if event.tenant_id == Some(1) {
            drop(GATE.acquire().await?);
        }
        record_effect(transaction, event).await
    };
    let mut options = without_handler_timeout();
    options.tenant_concurrency = 3;
    let consumer = fixture.consumer().options(options);
    let ledger = Running::consumer(consumer.on("shop", hang_for_tenant_1));
    let _relay = fixture.relay();
    fixture.stage(of_tenant(1, 1..=40, 1)).await;
    wait_for(40, async || ledger.status.held()).await;

    fixture.stage(of_tenant(2, 41..=45, 1)).await;
    fixture.expect_handled_once(5).await;
    GATE.add_permits(1);
    fixture.expect_handled_once(45).await;
}

#[tokio::test]
async fn a_consumer_that_loses_its_database_gives_its_queue_to_one_that_has_it() {
    tokio::join!(
        lose_the_database(Link::Cut),
        lose_the_database(Link::HalfOpen)
    );
}

async fn lose_the_database(fault: Link) {
    let fixture = Fixture::new().await;
    let proxy = Proxy::to(&fixture.db.url).await;
    let consumer = Consumer::new("ledger", store_at(&proxy.url).await, fixture.rabbit());
    let first = Running::consumer(consumer.on("shop", record_effect));
    let _relay = fixture.relay();
    fixture.stage([event("Noted", 99, 1)]).await;
    fixture.expect_handled_once(1).await;

    let second = fixture.ledger();
    proxy.set(fault);
    fixture.stage(notes(100)).await;
    fixture.expect_handled_once(101).await;
    fixture.expect_effects_in_order().await;
    first.wait_for_error().await;

    // The first one takes the queue again only once it has its database.
    second.stop().await;
    proxy.set(Link::Cut);
    fixture.stage([event("Noted", 99, 2)]).await;
    let depth = async || fixture.broker.depth("ledger.events").await;
    wait_until("the event to wait", depth, |depth| *depth > Some(0)).await;
    proxy.set(Link::Whole);
    fixture.expect_handled_once(102).await;
}

#[tokio::test]
async fn a_relay_that_loses_its_database_gives_the_receipt_queue_up() {
    let fixture = Fixture::new().await;
    let proxy = Proxy::to(&fixture.db.url).await;
    let store = store_at(&proxy.url).await;
    let _first = Running::relay(Relay::new(&fixture.outbox, store, fixture.rabbit()));
    let _ledger = fixture.ledger();
    fixture.stage([event("Noted", 99, 1)]).await;
    fixture.expect_handled_once(1).await;

    proxy.set(Link::Cut);
    let second = fixture.relay();
    fixture.stage(notes(10)).await;
    fixture.expect_handled_once(11).await;

    second.stop().await;
    proxy.set(Link::Whole);
    fixture.stage([event("Noted", 99, 2)]).await;
    fixture.expect_handled_once(12).await;
}
