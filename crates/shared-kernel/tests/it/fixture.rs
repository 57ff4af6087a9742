//! The system that the tests run: a producer, "shop", and a consumer, "ledger".
//!
//! The shop publishes `Noted` events. The ledger's handler inserts a row into `effects` for each,
//! so a repeat that was handled twice shows as two rows.

use std::{sync::Arc, time::Duration};

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, SqlxPostgresConnector,
    TransactionTrait,
};
use serde::{Deserialize, Serialize};
use shared_kernel::{
    CancellationToken, Consumer, ConsumerOptions, Envelope, Event, HandlerResult, Outbox, RabbitMq,
    Relay, RelayOptions, StatusHandle,
    adapter::{Broker, Claim, OutboxStore, Queue, Settled, Settlement},
    postgres::{Filter, OutboxRow, OutboxSummary, PostgresStore},
};
use test_support::{TestBroker, TestDatabase, wait_for, wait_until};
use tokio::task::JoinHandle;
use uuid::Uuid;

/// Longer than any test runs.
pub const HOUR: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
pub struct Noted {}

impl Event for Noted {
    const NAME: &'static str = "Noted";
}

pub fn event(name: &str, aggregate: u128, version: i64) -> Envelope {
    let mut event = Envelope::new(&Noted {}, Uuid::from_u128(aggregate), version).unwrap();
    event.event_type = name.into();
    event.source_service = "shop".into();
    event
}

/// `count` events, spread over ten aggregates.
pub fn notes(count: i64) -> Vec<Envelope> {
    (0..count)
        .map(|n| event("Noted", 1 + n as u128 % 10, 1 + n / 10))
        .collect()
}

/// `count` events, each of an aggregate of its own.
pub fn unrelated_notes(count: u128) -> Vec<Envelope> {
    (1..=count)
        .map(|aggregate| event("Noted", aggregate, 1))
        .collect()
}

pub fn body(event: &Envelope) -> Vec<u8> {
    serde_json::to_vec(event).unwrap()
}

pub async fn record_effect(
    transaction: Arc<DatabaseTransaction>,
    event: Envelope<Noted>,
) -> HandlerResult {
    let id = event.event_id;
    let aggregate = event.aggregate_id;
    let version = event.aggregate_version;
    let insert = format!("INSERT INTO effects VALUES ('{id}', '{aggregate}', {version})");
    transaction.execute_unprepared(&insert).await?;
    Ok(())
}

/// Settles a claim with all its rows confirmed.
pub async fn confirm(store: &PostgresStore, claim: &Claim) -> Settled {
    let mut settlement = Settlement::default();
    settlement.confirmed = claim.messages.iter().map(|row| row.id).collect();
    store.settle(claim.id, &settlement).await.unwrap()
}

/// A store on a pool of its own, such as one behind a proxy.
pub async fn store_at(url: &str) -> Arc<PostgresStore> {
    let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(TestDatabase::pool_at(url));
    Arc::new(PostgresStore::open(&connection).await.unwrap())
}

pub fn quick_relay() -> RelayOptions {
    let mut options = RelayOptions::default();
    options.poll_interval = Duration::from_millis(100);
    options.retry_base = Duration::from_millis(20);
    options.max_attempts = 3;
    options.reconcile_after = Duration::from_millis(300);
    options
}

/// A relay or a consumer in a task of its own. Dropping this leaves it running.
pub struct Running {
    pub status: StatusHandle,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Running {
    pub fn relay(relay: Relay) -> Self {
        let stop = CancellationToken::new();
        Self {
            status: relay.status(),
            task: tokio::spawn(relay.run(stop.clone())),
            stop,
        }
    }

    pub fn consumer(consumer: Consumer<PostgresStore>) -> Self {
        let stop = CancellationToken::new();
        Self {
            status: consumer.status(),
            task: tokio::spawn(consumer.run(stop.clone())),
            stop,
        }
    }

    pub fn last_error(&self) -> Option<String> {
        self.status.get().last_error
    }

    pub async fn wait_for_error(&self) {
        wait_until("an error", async || self.last_error(), Option::is_some).await;
    }

    pub async fn stop(self) {
        self.stop.cancel();
        self.task.await.unwrap();
    }
}

/// A database and names on the broker, which the shop and the ledger share.
pub struct Fixture {
    pub db: TestDatabase,
    pub connection: DatabaseConnection,
    pub store: Arc<PostgresStore>,
    pub broker: TestBroker,
    pub outbox: Outbox,
}

/// Setting up, and starting the parts.
impl Fixture {
    pub async fn new() -> Self {
        let db = TestDatabase::create().await;
        let effects = "CREATE TABLE effects (
            event_id uuid, aggregate_id uuid, version bigint, sequence serial
        )";
        db.execute(effects).await;
        let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
        Self {
            store: Arc::new(PostgresStore::open(&connection).await.unwrap()),
            broker: TestBroker::create("shop.events", &["shop", "ledger", "wide", "narrow"]).await,
            outbox: Outbox::new("shop").consumer("ledger", ["shop.Noted"]),
            db,
            connection,
        }
    }

    /// Names one more consumer, for the relays that start after this.
    pub fn add_consumer(&mut self, name: &str, pattern: &str) {
        self.outbox = self.outbox.clone().consumer(name, [pattern]);
    }

    pub fn rabbit_at(&self, url: &str) -> Arc<dyn Broker> {
        let rabbit = RabbitMq::new(url, "shop.events").unwrap();
        Arc::new(rabbit.prefix(&self.broker.prefix))
    }

    pub fn rabbit(&self) -> Arc<dyn Broker> {
        self.rabbit_at(&self.broker.url)
    }

    pub fn relay_with(&self, broker: Arc<dyn Broker>, options: RelayOptions) -> Running {
        Running::relay(Relay::new(&self.outbox, self.store.clone(), broker).options(options))
    }

    pub fn relay(&self) -> Running {
        self.relay_with(self.rabbit(), quick_relay())
    }

    /// The ledger with no handlers, not yet running.
    pub fn consumer_on(&self, broker: Arc<dyn Broker>) -> Consumer<PostgresStore> {
        let mut options = ConsumerOptions::default();
        options.retry_base = Duration::from_millis(10);
        // On a busy machine, a short wait would earn a slow failure a free try.
        options.lock_wait = Duration::from_secs(10);
        Consumer::new("ledger", self.store.clone(), broker).options(options)
    }

    pub fn consumer(&self) -> Consumer<PostgresStore> {
        self.consumer_on(self.rabbit())
    }

    pub fn ledger(&self) -> Running {
        Running::consumer(self.consumer().on("shop", record_effect))
    }
}

/// Acting.
impl Fixture {
    /// Commits the events, and gives their ids.
    pub async fn stage(&self, events: impl IntoIterator<Item = Envelope>) -> Vec<Uuid> {
        let events: Vec<_> = events.into_iter().collect();
        let ids = events.iter().map(|event| event.event_id).collect();
        let transaction = self.connection.begin().await.unwrap();
        self.outbox.stage(&transaction, events).await.unwrap();
        transaction.commit().await.unwrap();
        self.outbox.wake();
        ids
    }

    pub async fn claim(&self, limit: usize) -> Claim {
        self.store.claim(limit).await.unwrap()
    }

    /// Puts messages straight into the ledger's queue.
    pub async fn deliver(&self, bodies: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        let queue = Queue::events("ledger", Vec::new());
        self.rabbit().declare(&[queue]).await.unwrap();
        self.broker.send("ledger.events", "Noted", bodies).await;
    }

    /// Purges all that is finished, and counts the rows.
    pub async fn purge_outbox(&self) -> i64 {
        self.store.purge_outbox(Duration::ZERO).await.unwrap()
    }
}

/// Looking and waiting.
impl Fixture {
    pub async fn row(&self, event_id: Uuid) -> OutboxRow {
        self.store.outbox_message(event_id).await.unwrap().unwrap()
    }

    /// Any missing receipt counts as overdue in it.
    pub async fn summary(&self) -> OutboxSummary {
        self.store.outbox_summary(Duration::ZERO).await.unwrap()
    }

    /// The outbox rows' statuses, in the order of staging.
    pub async fn statuses(&self) -> Vec<String> {
        let page = self
            .store
            .outbox_messages(&Filter::default(), None, 100_000)
            .await;
        let mut rows = page.unwrap().items;
        rows.sort_by_key(|row| row.sequence);
        rows.iter().map(|row| format!("{:?}", row.status)).collect()
    }

    pub async fn wait_for_statuses<const N: usize>(&self, expected: [&str; N]) {
        wait_for(expected, async || self.statuses().await).await;
    }

    pub async fn wait_for_depth(&self, queue: &str, depth: u32) {
        wait_for(Some(depth), async || self.broker.depth(queue).await).await;
    }

    /// `rows` is what follows `FROM`.
    pub async fn wait_for_count(&self, count: i64, rows: &str) {
        wait_for((rows, count), async || (rows, self.db.count(rows).await)).await;
    }

    pub async fn wait_for_processed(&self, count: i64) {
        self.wait_for_count(count, "outbox_messages WHERE status = 'Processed'")
            .await;
    }

    pub async fn wait_for_receipts(&self, count: i64) {
        self.wait_for_count(count, "outbox_deliveries WHERE status = 'Handled'")
            .await;
    }

    pub async fn wait_for_inbox(&self, count: i64, status: &str) {
        let rows = format!("inbox_messages WHERE status = '{status}'");
        self.wait_for_count(count, &rows).await;
    }

    /// Waits until the producer knows that the ledger handled all `count` events, and checks that
    /// it did so once.
    pub async fn expect_handled_once(&self, count: i64) {
        self.wait_for_receipts(count).await;
        self.expect_distinct_effects(count).await;
    }

    pub async fn expect_distinct_effects(&self, count: i64) {
        assert_eq!(self.db.count("effects").await, count);
        let events = "(SELECT DISTINCT event_id FROM effects) events";
        assert_eq!(self.db.count(events).await, count);
    }

    /// Checks that each aggregate's versions were handled in order, with none left out.
    pub async fn expect_effects_in_order(&self) {
        let jumps = "(
            SELECT version - lag(version) OVER (PARTITION BY aggregate_id ORDER BY sequence) AS step
            FROM effects
        ) steps
        WHERE step <> 1";
        assert_eq!(self.db.count(jumps).await, 0);
    }
}
