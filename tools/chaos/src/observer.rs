//! An outside consumer of every event. It logs each delivery, and its handler relies on the inbox
//! alone.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use async_trait::async_trait;
use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, SqlxPostgresConnector, Statement};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shared_kernel::{
    CancellationToken, Consumer, Envelope, Error, Event, HandlerResult, RabbitMq,
    adapter::{Broker, Delivery, Outcome, Outgoing, Queue, Subscription},
    postgres::PostgresStore,
};
use system_tests::System;
use test_support::TestDatabase;
use tokio_util::sync::DropGuard;

pub const NAME: &str = "payroll";

#[derive(Clone)]
pub struct Arrival {
    pub event: Envelope,
    pub at: DateTime<Utc>,
}

type Log = Arc<Mutex<Vec<Arrival>>>;

pub struct Observer {
    _running: DropGuard,
    log: Log,
    pub db: TestDatabase,
}

/// Every event is given this name on its way in, so that one handler takes them all.
#[derive(Serialize, Deserialize)]
struct Observed {}

impl Event for Observed {
    const NAME: &'static str = "Observed";
}

async fn record_effect(
    transaction: Arc<DatabaseTransaction>,
    event: Envelope<Observed>,
) -> HandlerResult {
    let insert = Statement::from_sql_and_values(
        DbBackend::Postgres,
        "INSERT INTO effects VALUES ($1)",
        [event.event_id.into()],
    );
    transaction.execute_raw(insert).await?;
    Ok(())
}

impl Observer {
    pub async fn start(system: &System) -> Result<Self> {
        let db = TestDatabase::create().await;
        let log = Log::default();
        let stop = CancellationToken::new();
        db.execute("CREATE TABLE effects (event_id uuid)").await;
        let store = PostgresStore::open(&SqlxPostgresConnector::from_sqlx_postgres_pool(
            db.pool.clone(),
        ))
        .await?;
        let broker =
            RabbitMq::new(&system.broker.url, "staff.events")?.prefix(&system.broker.prefix);
        let consumer = Consumer::new(
            NAME,
            Arc::new(store),
            Arc::new(Logging {
                inner: broker,
                log: Arc::clone(&log),
            }),
        );
        tokio::spawn(consumer.on(NAME, record_effect).run(stop.clone()));
        Ok(Self {
            _running: stop.drop_guard(),
            log,
            db,
        })
    }

    /// In the order of arrival, with repeats.
    pub fn arrivals(&self) -> Vec<Arrival> {
        self.log
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}

/// A broker, or one of its subscriptions, that logs each event before the inbox can drop a repeat.
struct Logging<T> {
    inner: T,
    log: Log,
}

#[async_trait]
impl Broker for Logging<RabbitMq> {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.inner.declare(queues).await
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        self.inner.publish(batch).await
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        Ok(Box::new(Logging {
            inner: self.inner.subscribe(queue, prefetch).await?,
            log: Arc::clone(&self.log),
        }))
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        self.inner.depth(queue).await
    }
}

#[async_trait]
impl Subscription for Logging<Box<dyn Subscription>> {
    async fn next(&mut self) -> Result<Delivery, Error> {
        let mut delivery = self.inner.next().await?;
        if let Ok(event) = serde_json::from_slice::<Envelope>(&delivery.message.body) {
            let mut renamed: Value = serde_json::json!(event);
            renamed["eventType"] = Observed::NAME.into();
            delivery.message.body = renamed.to_string().into_bytes();
            self.log
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(Arrival {
                    event,
                    at: Utc::now(),
                });
        }
        Ok(delivery)
    }

    async fn ack(&mut self, tags: &[u64]) -> Result<(), Error> {
        self.inner.ack(tags).await
    }

    async fn close(self: Box<Self>) {
        self.inner.close().await;
    }
}
