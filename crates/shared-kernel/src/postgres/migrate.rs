//! Plain SQL migrations that replicas can run at once.

use sea_orm::DatabaseConnection;
use sqlx::{
    SqlSafeStr,
    migrate::{MigrationType, Migrator},
};

use super::errors::classify;
use crate::Error;

/// A name and its SQL. Its place in the list is its version, so only ever append.
pub type Migration = (&'static str, &'static str);

/// Applies the migrations that the table `ledger` does not list yet, in one transaction under one lock.
///
/// Migrations in the ledger that the list lacks are fine: they are a newer replica's, during a rolling deploy.
///
/// # Errors
/// If the database is away, a migration fails, or an applied migration was edited.
pub async fn migrate(db: &DatabaseConnection, ledger: &'static str, migrations: &[Migration]) -> Result<(), Error> {
    let steps = (1..).zip(migrations).map(|(version, &(name, sql))| {
        sqlx::migrate::Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(steps.collect());
    // The migrator's own lock belongs to the session, which a transaction pooler does not keep.
    migrator.set_locking(false).set_ignore_missing(true).dangerous_set_table_name(ledger);
    let mut transaction = db.get_postgres_connection_pool().begin().await?;
    sqlx::raw_sql("SELECT pg_advisory_xact_lock(hashtextextended('outbox migrations', 0))")
        .execute(&mut *transaction)
        .await?;
    migrator.run_direct(None, &mut *transaction, false).await.map_err(classify)?;
    Ok(transaction.commit().await?)
}
