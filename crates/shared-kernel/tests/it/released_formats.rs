//! Databases as earlier releases left them.

use sea_orm::{DatabaseConnection, SqlxPostgresConnector};
use shared_kernel::postgres::{Migration, migrate};
use test_support::TestDatabase;

macro_rules! migration {
    ($description:literal, $file:literal) => {
        (
            $description,
            include_str!(concat!("../../src/postgres/migrations/", $file)),
        )
    };
}

pub const SECOND_FORMAT: &[Migration] = &[
    migration!("outbox", "0001_outbox.sql"),
    migration!("inbox", "0002_inbox.sql"),
    migration!("operations", "0003_operations.sql"),
    migration!("function versions", "0004_function_versions.sql"),
    migration!("isolation", "0005_isolation.sql"),
    migration!("rewinds", "0006_rewinds.sql"),
    migration!("erasure", "0007_erasure.sql"),
    migration!("batches", "0008_batches.sql"),
];

pub const FIRST_FORMAT: &[Migration] = SECOND_FORMAT.split_at(3).0;

pub async fn empty_database() -> (TestDatabase, DatabaseConnection) {
    let db = TestDatabase::create().await;
    let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
    (db, connection)
}

/// A database with the kernel's tables as these migrations make them, and no rows.
pub async fn database_in(format: &[Migration]) -> (TestDatabase, DatabaseConnection) {
    let (db, connection) = empty_database().await;
    migrate(&connection, "outbox_migrations", format)
        .await
        .unwrap();
    (db, connection)
}
