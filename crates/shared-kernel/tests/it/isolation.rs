//! A consumer's trouble stays with the events, the tenant or the replica that has it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};

use sea_orm::{ConnectionTrait, DatabaseTransaction, SqlxPostgresConnector};
use shared_kernel::{
    Consumer, ConsumerOptions, Envelope, HandlerResult, Relay, postgres::PostgresStore,
};
use test_support::{Link, Proxy, TestDatabase, wait_for, wait_until};
use tokio::sync::Semaphore;

use crate::rig::{Noted, Rig, Running, event, notes, record_effect};

const FOR_EVER: Duration = Duration::from_secs(3600);

fn of_tenant(tenant: i64, aggregates: impl Iterator<Item = u128>, version: i64) -> Vec<Envelope> {
    aggregates
        .map(|aggregate| event("Noted", aggregate, version).for_tenant(tenant))
        .collect()
}

fn patient() -> ConsumerOptions {
    let mut options = ConsumerOptions::default();
    options.handler_timeout = FOR_EVER;
    options
}

async fn behind_the_tenants_lock(
    transaction: Arc<DatabaseTransaction>,
    event: Envelope<Noted>,
) -> HandlerResult {
    transaction
        .execute_unprepared(&format!(
            "SELECT pg_advisory_xact_lock_shared({})",
            event.tenant_id.unwrap()
        ))
        .await?;
    record_effect(transaction, event).await
}

#[tokio::test]
async fn events_that_wait_for_a_lock_keep_their_order_and_hold_no_slot() {
    let rig = Rig::new().await;
    let lock = rig.db.hold("SELECT pg_advisory_xact_lock(1)").await;
    let ledger = Running::consumer(
        rig.consumer(rig.rabbit())
            .options(patient())
            .on("shop", behind_the_tenants_lock),
    );
    let _relay = rig.relay();
    rig.stage([of_tenant(1, 1..=8, 1), of_tenant(1, 1..=8, 2)].concat())
        .await;
    wait_for(16, async || ledger.status.held()).await;
    rig.stage(of_tenant(2, 11..=12, 1)).await;
    rig.wait_for_count(2, "effects").await;
    rig.wait_for_count(
        0,
        "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
    )
    .await;
    let another_replica = PostgresStore::open(&rig.connection).await.unwrap();
    wait_for(16, async || {
        another_replica.held_elsewhere("ledger").await.unwrap()
    })
    .await;

    drop(lock);
    rig.expect_handled_once(18).await;
    assert_eq!(
        rig.db
            .count("effects a JOIN effects b USING (aggregate_id) WHERE a.version < b.version AND a.place > b.place")
            .await,
        0
    );
    assert_eq!(rig.db.count("outbox_deliveries WHERE resends > 0").await, 0);
    wait_for(0, async || {
        another_replica.held_elsewhere("ledger").await.unwrap()
    })
    .await;
}

#[tokio::test]
async fn an_event_gets_its_turn_at_a_lock_whose_queue_never_empties() {
    let rig = Rig::new().await;
    // The loop is in the server, so that no pause of this process lets the queue run empty.
    let take_turns = || {
        rig.db.execute(
            "DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM effects) LOOP
                PERFORM pg_advisory_lock(1); PERFORM pg_sleep(0.3); PERFORM pg_advisory_unlock(1);
            END LOOP; END $$",
        )
    };
    let is_handled = async {
        rig.wait_for_count(
            2,
            "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
        )
        .await;
        let ledger = rig
            .consumer(rig.rabbit())
            .options(ConsumerOptions::default())
            .on("shop", behind_the_tenants_lock);
        let _running = (rig.relay(), Running::consumer(ledger));
        rig.stage(of_tenant(1, 1..=1, 1)).await;
        rig.expect_handled_once(1).await;
    };
    tokio::join!(is_handled, take_turns(), take_turns(), take_turns());
}

#[tokio::test]
async fn a_handler_that_hides_the_cause_of_its_error_is_not_dead_lettered_for_a_short_wait() {
    static TRIES: AtomicU32 = AtomicU32::new(0);
    let rig = Rig::new().await;
    let mut options = patient();
    options.max_attempts = 1;
    let lock = rig.db.hold("SELECT pg_advisory_xact_lock(1)").await;
    let hiding = async |transaction, event| {
        TRIES.fetch_add(1, SeqCst);
        behind_the_tenants_lock(transaction, event)
            .await
            .map_err(|_| "it cannot be saved".into())
    };
    let _running = (
        rig.relay(),
        Running::consumer(
            rig.consumer(rig.rabbit())
                .options(options)
                .on("shop", hiding),
        ),
    );
    rig.stage(of_tenant(1, 1..=1, 1)).await;
    wait_for(2, async || TRIES.load(SeqCst)).await;
    drop(lock);
    rig.expect_handled_once(1).await;
}

#[tokio::test]
async fn events_that_wait_for_a_retry_hold_no_slot() {
    let rig = Rig::new().await;
    let mut options = patient();
    (options.retry_base, options.max_attempts) = (FOR_EVER, 9);
    let fragile = async |transaction, event: Envelope<Noted>| {
        if event.aggregate_id.as_u128() <= 200 {
            Err("no".into())
        } else {
            record_effect(transaction, event).await
        }
    };
    let ledger = Running::consumer(
        rig.consumer(rig.rabbit())
            .options(options)
            .on("shop", fragile),
    );
    let _relay = rig.relay();
    rig.stage(of_tenant(1, 1..=200, 1)).await;
    wait_for(200, async || ledger.status.held()).await;
    rig.stage([of_tenant(1, 201..=201, 1), of_tenant(2, 202..=202, 1)].concat())
        .await;
    rig.expect_handled_once(2).await;
}

#[tokio::test]
async fn a_tenant_whose_handlers_hang_leaves_a_slot() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let rig = Rig::new().await;
    let mut options = patient();
    options.tenant_concurrency = 3;
    let hanging = async |transaction, event: Envelope<Noted>| {
        if event.tenant_id == Some(1) {
            drop(GATE.acquire().await?);
        }
        record_effect(transaction, event).await
    };
    let ledger = Running::consumer(
        rig.consumer(rig.rabbit())
            .options(options)
            .on("shop", hanging),
    );
    let _relay = rig.relay();
    rig.stage(of_tenant(1, 1..=40, 1)).await;
    wait_for(40, async || ledger.status.held()).await;
    rig.stage(of_tenant(2, 41..=45, 1)).await;
    rig.expect_handled_once(5).await;
    GATE.add_permits(1);
    rig.expect_handled_once(45).await;
}

#[tokio::test]
async fn a_consumer_that_loses_its_database_gives_its_queue_to_one_that_has_it() {
    async fn lose_it(link: Link) {
        let rig = Rig::new().await;
        let proxy = Proxy::to(&rig.db.url).await;
        let connection =
            SqlxPostgresConnector::from_sqlx_postgres_pool(TestDatabase::pool_at(&proxy.url));
        let store = Arc::new(PostgresStore::open(&connection).await.unwrap());
        let first = Running::consumer(
            Consumer::new("ledger", store, rig.rabbit()).on("shop", record_effect),
        );
        let _relay = rig.relay();
        rig.stage([event("Noted", 99, 1)]).await;
        rig.expect_handled_once(1).await;

        let second = rig.ledger();
        proxy.set(link);
        rig.stage(notes(100)).await;
        rig.expect_handled_once(101).await;
        assert_eq!(
            rig.db
                .count(
                    "effects a JOIN effects b USING (aggregate_id) WHERE a.version < b.version AND a.place > b.place"
                )
                .await,
            0
        );
        wait_until(
            "the cause",
            async || first.status.get().last_error,
            Option::is_some,
        )
        .await;

        second.stop().await;
        proxy.set(Link::Cut);
        rig.stage([event("Noted", 99, 2)]).await;
        wait_until(
            "the event to wait",
            async || rig.broker.depth("ledger.events").await,
            |depth| *depth > Some(0),
        )
        .await;
        proxy.set(Link::Whole);
        rig.expect_handled_once(102).await;
    }
    tokio::join!(lose_it(Link::Cut), lose_it(Link::HalfOpen));
}

#[tokio::test]
async fn a_relay_that_loses_its_database_gives_the_receipt_queue_up() {
    let rig = Rig::new().await;
    let proxy = Proxy::to(&rig.db.url).await;
    let connection =
        SqlxPostgresConnector::from_sqlx_postgres_pool(TestDatabase::pool_at(&proxy.url));
    let store = Arc::new(PostgresStore::open(&connection).await.unwrap());
    let _first = (
        Running::relay(Relay::new(&rig.outbox, store, rig.rabbit())),
        rig.ledger(),
    );
    rig.stage([event("Noted", 99, 1)]).await;
    rig.expect_handled_once(1).await;

    proxy.set(Link::Cut);
    let second = rig.relay();
    rig.stage(notes(10)).await;
    rig.expect_handled_once(11).await;

    second.stop().await;
    proxy.set(Link::Whole);
    rig.stage([event("Noted", 99, 2)]).await;
    rig.expect_handled_once(12).await;
}
