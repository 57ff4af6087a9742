//! The store, and how it is opened. The other modules each add their part of its methods.

use sea_orm::DatabaseConnection;
use sqlx::PgPool;
use uuid::Uuid;

use super::{
    calls::timed, ledger::Ledger, lock_wait::LockWait, migrate::Upgrade, scan::ScanHint,
    schema::KERNEL_LEDGER,
};
use crate::error::Error;

/// The outbox and inbox tables of one database, with the operator's queries and repairs.
///
/// One outbox belongs to one service: give each its own database or schema.
#[derive(Debug)]
pub struct PostgresStore {
    pub(super) db: DatabaseConnection,

    pub(super) scan: ScanHint,

    /// Tells this process's consumers and healer from other replicas'.
    pub(super) replica: Uuid,
}

impl PostgresStore {
    /// Uses `db`, which must be a PostgreSQL connection, and creates or upgrades the kernel's
    /// tables in it. It waits for older replicas and for locks as [`migrate`](super::migrate())
    /// does.
    ///
    /// # Errors
    /// If the database is away or refuses a migration, if a newer release has migrated it, or if
    /// the connections' default isolation is not `read committed`.
    pub async fn open(db: &DatabaseConnection) -> Result<Self, Error> {
        Self::open_reporting(db, |_| ()).await
    }

    /// As [`open`](Self::open), and tells `report` what the upgrade waits for, as
    /// [`migrate_reporting`](super::migrate_reporting) does.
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
        let upgrade = Upgrade {
            kernel: Some(KERNEL_LEDGER),
            application: own,
        };
        upgrade.run(db, report).await?;

        // The lock refuses a connection with the wrong isolation, which is better known at once.
        let check_isolation = sqlx::query("SELECT outbox_lock_unsent(false)");
        timed(check_isolation.execute(db.get_postgres_connection_pool())).await?;

        Ok(Self {
            db: db.clone(),
            scan: ScanHint::default(),
            replica: Uuid::now_v7(),
        })
    }

    pub(super) fn pool(&self) -> &PgPool {
        self.db.get_postgres_connection_pool()
    }
}
