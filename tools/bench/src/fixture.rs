//! A fresh installation whose employee database is migrated and can be filled directly.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Result;
use sea_orm::{DatabaseConnection, SqlxPostgresConnector};
use shared_kernel::RabbitMq;
use system_tests::{EMPLOYEE, Programs, Replica, System};
use test_support::{TestDatabase, wait_until_within};

use crate::rows;

pub const TIMEOUT: Duration = Duration::from_secs(900);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Fixture {
    pub system: System,
    last_number: AtomicU32,
}

impl Fixture {
    pub async fn new() -> Self {
        Self::of(Programs::Beside).await
    }

    pub async fn of(programs: Programs) -> Self {
        Self::on(System::new(programs).await).await
    }

    pub async fn on(system: System) -> Self {
        system.start(EMPLOYEE).await.end("TERM").await;
        Self {
            system,
            last_number: AtomicU32::new(0),
        }
    }

    pub fn db(&self) -> &TestDatabase {
        &self.system.databases[EMPLOYEE]
    }

    pub fn connection(&self, service: usize) -> DatabaseConnection {
        SqlxPostgresConnector::from_sqlx_postgres_pool(self.system.databases[service].pool.clone())
    }

    pub fn broker(&self) -> Result<Arc<RabbitMq>> {
        let broker = &self.system.broker;
        Ok(Arc::new(
            RabbitMq::new(&broker.url, "staff.events")?.prefix(&broker.prefix),
        ))
    }

    /// Adds events, and gives the number of the first.
    pub async fn stage(&self, count: u32, aggregate: &str, status: &str) -> u32 {
        let first = self.last_number.fetch_add(count, Ordering::Relaxed) + 1;
        self.db()
            .execute(&rows::events(
                &format!("generate_series({first}, {})", first + count - 1),
                aggregate,
                status,
            ))
            .await;
        first
    }

    /// Fills the consumers' queues, and gives the producer that awaits their receipts.
    pub async fn queue(&self, events: u32) -> Replica {
        self.stage(events, "n", "Pending").await;
        let producer = self.system.start(EMPLOYEE).await;
        wait_for_none(self.db(), "outbox_messages WHERE unsent").await;
        self.vacuum_and_checkpoint().await;
        producer
    }

    /// Does the housekeeping that filling has made due, so that it does not fall into a measure.
    pub async fn vacuum_and_checkpoint(&self) {
        self.db().execute("VACUUM ANALYZE").await;
        self.db().execute("CHECKPOINT").await;
    }

    /// One dead letter, with rows behind it that the relay has already seen.
    pub async fn block(&self, waiting: u32) {
        self.stage(1, "0", "DeadLettered").await;
        self.stage(waiting, "0", "Pending").await;
        let mut relay = self.system.start(EMPLOYEE).await;
        wait_for_none(
            self.db(),
            "outbox_messages WHERE status = 'Pending' AND NOT parked",
        )
        .await;
        relay.end("TERM").await;
    }
}

/// `rows` is what follows `FROM`, and should be cheap to query, since the polling shares the
/// machine.
pub async fn wait_for_none(db: &TestDatabase, rows: &str) {
    let poll = async || {
        db.count(&format!("(SELECT FROM {rows} LIMIT 1) found"))
            .await
    };
    wait_until_within(TIMEOUT, &format!("no {rows}"), poll, |found| *found == 0).await;
}

/// As [`wait_for_none`], for a time that is measured: it polls often, and never by reading a table
/// through.
pub async fn poll_until(db: &TestDatabase, condition: &str) {
    let sql =
        format!("SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SELECT WHERE {condition}");
    let started = Instant::now();
    while db.execute(&sql).await == 0 {
        assert!(
            started.elapsed() < TIMEOUT,
            "gave up waiting for {condition}"
        );
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Until every event is sent, and has all its receipts.
pub async fn wait_until_reported(db: &TestDatabase) {
    let conditions = [
        "(SELECT max(sequence)
          FROM outbox_messages
          WHERE status = 'Pending' AND NOT parked) IS NULL",
        "NOT EXISTS (SELECT FROM outbox_messages WHERE unsent)",
        "NOT EXISTS (SELECT FROM outbox_awaited)",
        "(SELECT max(consumer)
          FROM outbox_deliveries
          WHERE status = 'Awaiting') IS NULL",
    ];
    for condition in conditions {
        poll_until(db, condition).await;
    }
}

/// Rows per second, by a column that says when each was written. The first write only starts the
/// clock.
pub async fn rate(db: &TestDatabase, column: &str, rows: &str) -> f64 {
    let sql = format!(
        "WITH written AS (SELECT {column} AS at FROM {rows})
        SELECT (
             count(*) FILTER (WHERE at > (SELECT min(at) FROM written))
                 / extract(epoch FROM max(at) - min(at))
         )::float8
         FROM written"
    );
    db.column(&sql).await[0]
}
