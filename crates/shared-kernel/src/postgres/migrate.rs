//! Plain SQL migrations that replicas can run at once, and under traffic.

use std::{pin::pin, time::Duration};

use sea_orm::DatabaseConnection;
use sqlx::{
    AssertSqlSafe, PgConnection, PgPool, SqlSafeStr,
    migrate::{MigrateError, MigrationType, Migrator},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    errors::{classify, is_lock_conflict},
    functions,
    lock_wait::{LockWait, observe},
};
use crate::Error;

/// Every later statement on a table queues behind a migration that waits for it, so the wait is short.
/// It is also under `deadlock_timeout`, so that the migration yields before a request is made the victim.
const LOCK_WAIT: Duration = Duration::from_millis(200);
/// Without it, the statement of a replica that was stopped would run to its end with its locks. Windows has no such setting.
const END_WITH_THE_CLIENT: &str = "DO $$ BEGIN PERFORM set_config('client_connection_check_interval', '1s', true);
    EXCEPTION WHEN invalid_parameter_value OR undefined_object THEN NULL; END $$";
/// A try that lasts this long has its locks.
const AT_WORK_AFTER: Duration = Duration::from_secs(1);

/// A name and its SQL. Its place in the list is its version, so only ever append.
pub type Migration = (&'static str, &'static str);

/// Applies the migrations that the table `ledger` does not list yet, in one transaction under one lock.
///
/// Migrations in the ledger that the list lacks are fine: they are a newer replica's, during a rolling deploy.
///
/// If a lock is not free within 200 ms, it rolls back, so that the writes behind it go on, and logs what it waits for.
/// It tries again for as long as it takes, each time after five to ten times what the last try took. Start a slow
/// migration with `LOCK TABLE` for all that it will need, so that it does no work that it must give up.
///
/// # Errors
/// If the database is away, a migration fails, or an applied migration was edited.
pub async fn migrate(db: &DatabaseConnection, ledger: &'static str, migrations: &[Migration]) -> Result<(), Error> {
    migrate_reporting(db, ledger, migrations, |_| ()).await
}

/// As [`migrate`], and tells `report` of each lock that it gives up on. `None` says that it is at work, and will be a while.
///
/// # Errors
/// As [`migrate`].
pub async fn migrate_reporting(
    db: &DatabaseConnection,
    ledger: &'static str,
    migrations: &[Migration],
    report: impl Fn(Option<&LockWait>),
) -> Result<(), Error> {
    Upgrade { ledger, migrations, installs_functions: false }.run(db, report).await
}

pub(super) struct Upgrade<'a> {
    pub ledger: &'static str,
    pub migrations: &'a [Migration],
    /// In the same transaction, so that no replica sees new tables with old functions.
    pub installs_functions: bool,
}

impl Upgrade<'_> {
    pub async fn run(&self, db: &DatabaseConnection, report: impl Fn(Option<&LockWait>)) -> Result<(), Error> {
        let pool = db.get_postgres_connection_pool();
        let (process, seen) = (watch::Sender::new(None), watch::Sender::new(LockWait::default()));
        let trying = async {
            let mut logged = None;
            loop {
                let started = Instant::now();
                let mut attempt = pin!(self.attempt(pool, &process));
                let outcome = match timeout(AT_WORK_AFTER, &mut attempt).await {
                    Ok(outcome) => outcome,
                    Err(_) => {
                        report(None);
                        attempt.await
                    }
                };
                if !outcome.as_ref().is_err_and(|error| is_lock_conflict(error)) {
                    return outcome.map_err(classify);
                }
                let wait = seen.send_replace(LockWait::default());
                report(Some(&wait));
                metrics::counter!("outbox_migration_retries_total").increment(1);
                if logged.replace(wait.clone()).as_ref() != Some(&wait) {
                    tracing::warn!(ledger = self.ledger, "{wait}; it gives way, and will try again");
                }
                sleep(pause_after(started.elapsed())).await;
            }
        };
        tokio::select! {
            outcome = trying => outcome,
            never = observe(pool, &process, &seen) => match never {},
        }
    }

    async fn attempt(&self, pool: &PgPool, process: &watch::Sender<Option<i32>>) -> Result<(), MigrateError> {
        let mut transaction = pool.begin().await?;
        let limits = format!("SET LOCAL lock_timeout = {}; {END_WITH_THE_CLIENT}", LOCK_WAIT.as_millis());
        sqlx::raw_sql(AssertSqlSafe(limits)).execute(&mut *transaction).await?;
        process.send_replace(sqlx::query_scalar("SELECT pg_backend_pid()").fetch_one(&mut *transaction).await?);
        let applied = self.apply(&mut transaction).await;
        process.send_replace(None);
        applied?;
        Ok(transaction.commit().await?)
    }

    async fn apply(&self, connection: &mut PgConnection) -> Result<(), MigrateError> {
        let steps = (1..).zip(self.migrations).map(|(version, &(name, sql))| {
            sqlx::migrate::Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        let mut migrator = Migrator::with_migrations(steps.collect());
        // The migrator's own lock belongs to the session, which a transaction pooler does not keep.
        migrator.set_locking(false).set_ignore_missing(true).dangerous_set_table_name(self.ledger);
        sqlx::raw_sql("SELECT pg_advisory_xact_lock(hashtextextended('outbox migrations', 0))")
            .execute(&mut *connection)
            .await?;
        migrator.run_direct(None, &mut *connection, false).await?;
        if self.installs_functions {
            functions::install(connection).await?;
        }
        Ok(())
    }
}

/// A try may have held some tables while it worked, so writes get several times as long to themselves.
fn pause_after(failed_try: Duration) -> Duration {
    failed_try.max(LOCK_WAIT).mul_f64(5.0 + 5.0 * fastrand::f64())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[test]
    fn writes_get_most_of_the_time_however_long_a_try_held_them_up() {
        for (milliseconds, least) in [(1, 1.0), (200, 1.0), (30_000, 150.0)] {
            let pause = super::pause_after(Duration::from_millis(milliseconds)).as_secs_f64();
            assert!((least..=2.0 * least).contains(&pause), "{milliseconds}: {pause}");
        }
    }
}
