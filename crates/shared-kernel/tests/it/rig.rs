//! A shop that notes things, and a ledger whose handler would count a repeat twice.

use std::{sync::Arc, time::Duration};

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, SqlxPostgresConnector,
    TransactionTrait,
};
use serde::{Deserialize, Serialize};
use shared_kernel::{
    CancellationToken, Consumer, ConsumerOptions, Envelope, Event, HandlerResult, Outbox, RabbitMq,
    Relay, RelayOptions, StatusHandle,
    adapter::{Broker, Claim, Settlement},
    postgres::{Filter, OutboxRow, PostgresStore},
};
use test_support::{TestBroker, TestDatabase, wait_for};
use tokio::task::JoinHandle;
use uuid::Uuid;

#[derive(Serialize, Deserialize)]
pub struct Noted {}

impl Event for Noted {
    const NAME: &'static str = "Noted";
}

pub fn event(name: &str, aggregate: u128, version: i64) -> Envelope {
    let mut event = Envelope::new(&Noted {}, Uuid::from_u128(aggregate), version).unwrap();
    (event.event_type, event.source_service) = (name.into(), "shop".into());
    event
}

/// `count` events, spread over ten aggregates.
pub fn notes(count: i64) -> Vec<Envelope> {
    (0..count)
        .map(|n| event("Noted", 1 + n as u128 % 10, 1 + n / 10))
        .collect()
}

pub async fn record_effect(
    transaction: Arc<DatabaseTransaction>,
    event: Envelope<Noted>,
) -> HandlerResult {
    let id = event.event_id;
    let aggregate = event.aggregate_id;
    let version = event.aggregate_version;
    transaction
        .execute_unprepared(&format!(
            "INSERT INTO effects VALUES ('{id}', '{aggregate}', {version})"
        ))
        .await?;
    Ok(())
}

pub fn confirming(claim: &Claim) -> Settlement {
    let mut settlement = Settlement::default();
    settlement.confirmed = claim.messages.iter().map(|row| row.id).collect();
    settlement
}

pub fn quick_relay() -> RelayOptions {
    let mut options = RelayOptions::default();
    options.poll_interval = Duration::from_millis(100);
    options.retry_base = Duration::from_millis(20);
    options.max_attempts = 3;
    options.reconcile_after = Duration::from_millis(300);
    options
}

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

    pub async fn stop(self) {
        self.stop.cancel();
        self.task.await.unwrap();
    }
}

pub struct Rig {
    pub db: TestDatabase,
    pub connection: DatabaseConnection,
    pub store: Arc<PostgresStore>,
    pub broker: TestBroker,
    pub outbox: Outbox,
}

impl Rig {
    pub async fn new() -> Self {
        let db = TestDatabase::create().await;
        db.execute(
            "CREATE TABLE effects (event_id uuid, aggregate_id uuid, version bigint, place serial)",
        )
        .await;
        let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
        Self {
            store: Arc::new(PostgresStore::open(&connection).await.unwrap()),
            broker: TestBroker::create("shop.events", &["shop", "ledger", "wide", "narrow"]).await,
            outbox: Outbox::new("shop").consumer("ledger", ["shop.Noted"]),
            db,
            connection,
        }
    }

    pub fn rabbit_at(&self, url: &str) -> Arc<dyn Broker> {
        Arc::new(
            RabbitMq::new(url, "shop.events")
                .unwrap()
                .prefix(&self.broker.prefix),
        )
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

    pub fn consumer(&self, broker: Arc<dyn Broker>) -> Consumer<PostgresStore> {
        let mut options = ConsumerOptions::default();
        // On a busy machine, a short wait would earn a slow failure a free try.
        (options.retry_base, options.lock_wait) =
            (Duration::from_millis(10), Duration::from_secs(10));
        Consumer::new("ledger", self.store.clone(), broker).options(options)
    }

    pub fn ledger(&self) -> Running {
        Running::consumer(self.consumer(self.rabbit()).on("shop", record_effect))
    }

    pub async fn stage(&self, events: impl IntoIterator<Item = Envelope>) -> Vec<Uuid> {
        let events: Vec<_> = events.into_iter().collect();
        let ids = events.iter().map(|event| event.event_id).collect();
        let transaction = self.connection.begin().await.unwrap();
        self.outbox.stage(&transaction, events).await.unwrap();
        transaction.commit().await.unwrap();
        self.outbox.wake();
        ids
    }

    pub async fn row(&self, event_id: Uuid) -> OutboxRow {
        self.store.outbox_message(event_id).await.unwrap().unwrap()
    }

    pub async fn statuses(&self) -> Vec<String> {
        let mut rows = self
            .store
            .outbox_messages(&Filter::default(), None, 100_000)
            .await
            .unwrap()
            .items;
        rows.sort_by_key(|row| row.sequence);
        rows.iter().map(|row| format!("{:?}", row.status)).collect()
    }

    pub async fn wait_for_count(&self, count: i64, rows: &str) {
        wait_for((rows, count), async || (rows, self.db.count(rows).await)).await;
    }

    /// Waits until the producer knows that the ledger handled all `count` events, and checks that
    /// it did so once.
    pub async fn expect_handled_once(&self, count: i64) {
        self.wait_for_count(count, "outbox_deliveries WHERE status = 'Handled'")
            .await;
        assert_eq!(self.db.count("effects").await, count);
        assert_eq!(
            self.db
                .count("(SELECT DISTINCT event_id FROM effects) e")
                .await,
            count
        );
    }
}
