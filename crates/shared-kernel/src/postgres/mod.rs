//! The PostgreSQL outbox and inbox, in the application's own sea-orm database.
//!
//! Nothing here keeps session state, so it works behind a transaction pooler.

mod clock;
mod disagreements;
pub mod erasure;
mod errors;
mod functions;
mod healer;
mod inbox;
mod inspect;
mod ledger;
mod lock_wait;
mod migrate;
mod outbox;
pub mod preflight;
mod recovery;
mod repair;
mod retention;
mod rewinds;
mod rows;
mod running_replicas;
mod search;
pub mod witnesses;

use std::{sync::Mutex, time::Duration};

use sea_orm::DatabaseConnection;
use sqlx::PgPool;
use uuid::Uuid;

pub use self::{
    clock::read_clock,
    disagreements::{Disagreement, DisagreementStatus},
    errors::{is_outage, is_write_refusal},
    healer::{Healer, LostAggregate, Restater},
    ledger::{Ledger, Migration},
    lock_wait::LockWait,
    migrate::{migrate, migrate_reporting},
    repair::{Action, Repair, Target},
    rewinds::{LostEvent, Rewind, RewindStatus},
    rows::{
        AuditRecord, ConsumerBacklog, DeliveryRow, InboxCounts, InboxRow, InboxSummary,
        OutboxCounts, OutboxRow, OutboxStatus, OutboxSummary,
    },
    search::{Cursor, Filter, Page},
};
use crate::Error;

const CALL_TIMEOUT: Duration = Duration::from_secs(10);

const MIGRATIONS: &[Migration] = &[
    ("outbox", include_str!("migrations/0001_outbox.sql")),
    ("inbox", include_str!("migrations/0002_inbox.sql")),
    ("operations", include_str!("migrations/0003_operations.sql")),
    (
        "function versions",
        include_str!("migrations/0004_function_versions.sql"),
    ),
    ("isolation", include_str!("migrations/0005_isolation.sql")),
    ("rewinds", include_str!("migrations/0006_rewinds.sql")),
    ("erasure", include_str!("migrations/0007_erasure.sql")),
    ("batches", include_str!("migrations/0008_batches.sql")),
    ("one form", include_str!("migrations/0009_one_form.sql")),
    (
        "disagreements",
        include_str!("migrations/0010_disagreements.sql"),
    ),
    (
        "dead letter causes",
        include_str!("migrations/0011_dead_letter_causes.sql"),
    ),
    (
        "function names",
        include_str!("migrations/0012_function_names.sql"),
    ),
];

/// The outbox and inbox tables of one database, with the operator's queries and repairs.
///
/// One outbox belongs to one service: give each its own database or schema.
#[derive(Debug)]
pub struct PostgresStore {
    db: DatabaseConnection,
    scan: Mutex<outbox::Scan>,
    /// Tells this process's consumers from other replicas'.
    replica: Uuid,
}

impl PostgresStore {
    /// Uses `db`, which must be a PostgreSQL connection, and creates or upgrades the kernel's
    /// tables in it. It waits for older replicas and for locks as [`migrate`] does.
    ///
    /// # Errors
    /// If the database is away or refuses a migration, if a newer release has migrated it, or if
    /// the connections' default isolation is not `read committed`.
    pub async fn open(db: &DatabaseConnection) -> Result<Self, Error> {
        Self::open_reporting(db, |_| ()).await
    }

    /// As [`open`](Self::open), and tells `report` what the upgrade waits for, as
    /// [`migrate_reporting`] does.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub async fn open_reporting(
        db: &DatabaseConnection,
        report: impl Fn(Option<&LockWait>),
    ) -> Result<Self, Error> {
        Self::open_with(db, &[], report).await
    }

    /// As [`open_reporting`](Self::open_reporting), and applies the application's own migrations
    /// after the kernel's. All are in one transaction, so the database is upgraded whole or not at
    /// all.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub async fn open_with(
        db: &DatabaseConnection,
        own: &[Ledger<'_>],
        report: impl Fn(Option<&LockWait>),
    ) -> Result<Self, Error> {
        let ledgers = [&[Ledger::new("outbox_migrations", MIGRATIONS)], own].concat();
        migrate::Upgrade {
            ledgers: &ledgers,
            installs_functions: true,
        }
        .run(db, report)
        .await?;
        timed(
            sqlx::query("SELECT outbox_lock_unsent(false)")
                .execute(db.get_postgres_connection_pool()),
        )
        .await?;
        Ok(Self {
            db: db.clone(),
            scan: Mutex::default(),
            replica: Uuid::now_v7(),
        })
    }

    fn pool(&self) -> &PgPool {
        self.db.get_postgres_connection_pool()
    }
}

async fn timed<T, E: Into<Error>>(call: impl Future<Output = Result<T, E>>) -> Result<T, Error> {
    crate::timeout::with_timeout(CALL_TIMEOUT, "database", call).await
}

fn sql_limit(rows: usize) -> i32 {
    rows.try_into().unwrap_or(i32::MAX)
}
