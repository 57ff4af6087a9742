//! Plain SQL migrations that several replicas can start at once, and that wait for older replicas
//! to stop.

use std::{pin::pin, time::Duration};

use sea_orm::DatabaseConnection;
use sqlx::{AssertSqlSafe, PgConnection, PgPool};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    functions,
    ledger::{Ledger, Migration},
    lock_wait::{LockWait, observe},
    running_replicas,
};
use crate::Error;

/// Every later statement on a table queues behind a migration that waits for it, so the wait is
/// short. It is also under `deadlock_timeout`, so that the migration yields before a request is
/// made the victim.
const LOCK_WAIT: Duration = Duration::from_millis(200);
/// Without it, the statement of a replica that was stopped would run to its end with its locks.
/// Windows has no such setting.
const END_WITH_THE_CLIENT: &str =
    "DO $$ BEGIN PERFORM set_config('client_connection_check_interval', '1s', true);
    EXCEPTION WHEN invalid_parameter_value OR undefined_object THEN NULL; END $$";
/// A try that lasts this long has its locks.
const AT_WORK_AFTER: Duration = Duration::from_secs(1);

/// Applies the migrations that the table `ledger` does not list yet, in one transaction under one
/// lock.
///
/// Before it changes a schema that has been migrated before, it watches for a few seconds whether
/// any relay, consumer or healer works there, and waits until none does. So call it before you
/// start your own.
///
/// If a lock is not free within 200 ms, it rolls back, so that the writes behind it go on, and logs
/// what it waits for. It tries again for as long as it takes, each time after five to ten times
/// what the last try took. Start a slow migration with `LOCK TABLE` for all that it will need, so
/// that it does no work that it must give up.
///
/// # Errors
/// If the database is away, a migration fails, an applied migration was edited, or the ledger has a
/// newer one than the list.
pub async fn migrate(
    db: &DatabaseConnection,
    ledger: &'static str,
    migrations: &[Migration],
) -> Result<(), Error> {
    migrate_reporting(db, ledger, migrations, |_| ()).await
}

/// As [`migrate`], and tells `report` what it waits for. `None` says that it is at work, and will
/// be a while.
///
/// # Errors
/// As [`migrate`].
pub async fn migrate_reporting(
    db: &DatabaseConnection,
    ledger: &'static str,
    migrations: &[Migration],
    report: impl Fn(Option<&LockWait>),
) -> Result<(), Error> {
    Upgrade {
        ledgers: &[Ledger::new(ledger, migrations)],
        installs_functions: false,
    }
    .run(db, report)
    .await
}

/// All of it is one transaction, so that a failure leaves a schema which the older release can
/// still run on.
pub(super) struct Upgrade<'a> {
    pub ledgers: &'a [Ledger<'a>],
    /// Whether the first ledger is the kernel's. Its functions then follow it, since later
    /// migrations may call them.
    pub installs_functions: bool,
}

enum Attempt {
    Migrated,
    /// These PostgreSQL processes are older replicas'.
    MetReplicas(Vec<i32>),
}

/// What the tries of one upgrade share.
struct Progress<R> {
    report: R,
    /// The PostgreSQL process of the present try, and the last lock that it was seen to wait for.
    process: watch::Sender<Option<i32>>,
    seen: watch::Sender<LockWait>,
}

impl Upgrade<'_> {
    pub async fn run(
        &self,
        db: &DatabaseConnection,
        report: impl Fn(Option<&LockWait>),
    ) -> Result<(), Error> {
        let pool = db.get_postgres_connection_pool();
        let progress = Progress {
            report,
            process: watch::Sender::default(),
            seen: watch::Sender::default(),
        };
        tokio::select! {
            outcome = self.retry(pool, &progress) => outcome,
            never = observe(pool, &progress.process, &progress.seen) => match never {},
        }
    }

    async fn retry(
        &self,
        pool: &PgPool,
        progress: &Progress<impl Fn(Option<&LockWait>)>,
    ) -> Result<(), Error> {
        let mut last_wait = None;
        let mut logged: Vec<LockWait> = Vec::new();
        loop {
            let mut worked = Duration::ZERO;
            let outcome = self
                .attempt(pool, progress, last_wait.as_ref(), &mut worked)
                .await;
            progress.process.send_replace(None);
            let seen = progress.seen.send_replace(LockWait::default());
            let wait = match outcome {
                Ok(Attempt::Migrated) => return Ok(()),
                Ok(Attempt::MetReplicas(processes)) => LockWait::for_older_replicas(processes),
                Err(error) if error.is_busy() => seen,
                Err(error) => return Err(error),
            };
            (progress.report)(Some(&wait));
            metrics::counter!("outbox_migration_retries_total").increment(1);
            if !logged.iter().any(|earlier| earlier.has_same_cause(&wait)) {
                tracing::warn!("{wait}; it gives way, and will try again");
                logged.push(wait.clone());
            }
            last_wait = Some(wait);
            sleep(pause_after(worked)).await;
        }
    }

    /// `worked` is set to how long the migrations themselves ran.
    async fn attempt(
        &self,
        pool: &PgPool,
        progress: &Progress<impl Fn(Option<&LockWait>)>,
        last_wait: Option<&LockWait>,
        worked: &mut Duration,
    ) -> Result<Attempt, Error> {
        let mut transaction = pool.begin().await?;
        let limits = format!(
            "SET LOCAL lock_timeout = {}; {END_WITH_THE_CLIENT}",
            LOCK_WAIT.as_millis()
        );
        sqlx::raw_sql(AssertSqlSafe(limits))
            .execute(&mut *transaction)
            .await?;
        let process = sqlx::query_scalar("SELECT pg_backend_pid()")
            .fetch_one(&mut *transaction)
            .await?;
        progress.process.send_replace(process);
        sqlx::raw_sql("SELECT pg_advisory_xact_lock(hashtextextended('outbox migrations', 0))")
            .execute(&mut *transaction)
            .await?;

        if self.changes_a_used_schema(&mut transaction).await? {
            // A cause that was reported stands until it is known to be gone.
            if last_wait.is_none_or(|wait| wait.is_for_another_migration) {
                (progress.report)(Some(&LockWait::for_older_replicas(Vec::new())));
            }
            let replicas = running_replicas::watch(&mut transaction).await?;
            if !replicas.is_empty() {
                transaction.rollback().await?;
                return Ok(Attempt::MetReplicas(replicas));
            }
        }

        let started = Instant::now();
        let applied = self
            .apply_reporting(&mut transaction, &progress.report)
            .await;
        *worked = started.elapsed();
        applied?;
        transaction.commit().await?;
        Ok(Attempt::Migrated)
    }

    /// Whether anything is due, in a schema on which a replica could be running. It refuses a newer
    /// schema.
    async fn changes_a_used_schema(&self, connection: &mut PgConnection) -> Result<bool, Error> {
        let mut is_used = false;
        let mut is_due = false;
        for ledger in self.ledgers {
            let applied = ledger.count_applied(connection).await?;
            is_used |= applied > 0;
            is_due |= applied < ledger.len();
        }
        if self.installs_functions && !is_due {
            is_due = functions::are_outdated(connection).await?;
        }
        Ok(is_used && is_due)
    }

    async fn apply_reporting(
        &self,
        connection: &mut PgConnection,
        report: impl Fn(Option<&LockWait>),
    ) -> Result<(), Error> {
        let mut applying = pin!(self.apply(connection));
        if let Ok(outcome) = timeout(AT_WORK_AFTER, &mut applying).await {
            return outcome;
        }
        report(None);
        applying.await
    }

    async fn apply(&self, connection: &mut PgConnection) -> Result<(), Error> {
        for (place, ledger) in self.ledgers.iter().enumerate() {
            ledger.apply(connection).await?;
            if place == 0 && self.installs_functions {
                functions::install(connection).await?;
            }
        }
        Ok(())
    }
}

/// A try may have held some tables while it worked, so writes get several times as long to
/// themselves.
fn pause_after(failed_try: Duration) -> Duration {
    failed_try
        .max(LOCK_WAIT)
        .mul_f64(5.0 + 5.0 * fastrand::f64())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[test]
    fn writes_get_most_of_the_time_however_long_a_try_held_them_up() {
        for (milliseconds, least) in [(1, 1.0), (200, 1.0), (30_000, 150.0)] {
            let pause = super::pause_after(Duration::from_millis(milliseconds)).as_secs_f64();
            assert!(
                (least..=2.0 * least).contains(&pause),
                "{milliseconds}: {pause}"
            );
        }
    }
}
