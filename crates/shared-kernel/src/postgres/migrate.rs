//! Plain SQL migrations that several replicas can start at once, and that wait for older replicas
//! to stop.
//!
//! An upgrade is a series of attempts. Each is one transaction, so a failure leaves a schema on
//! which the older release can still run. An attempt
//!
//! 1. takes the migrations' lock, so that replicas take turns;
//! 2. gives up if anything is due and an older replica is running (`running_replicas.rs`);
//! 3. applies the kernel's migrations, the kernel's functions, and the application's migrations.
//!
//! An attempt never waits long for a lock, since all other statements on that table would queue
//! behind it. It rolls back, and the next one comes after a pause. Meanwhile a second connection
//! watches what each attempt waits for (`lock_wait.rs`), so that operators can be told.

use std::{pin::pin, time::Duration};

use sea_orm::DatabaseConnection;
use sqlx::{AssertSqlSafe, PgConnection, PgPool};
use tokio::time::{Instant, sleep, timeout};

use super::{
    functions,
    ledger::{Ledger, Migration},
    lock_wait::{LockObserver, LockWait},
    running_replicas,
};
use crate::error::Error;

/// It is under `deadlock_timeout`, so that the migration yields before a request is made the
/// victim.
const LOCK_TIMEOUT: Duration = Duration::from_millis(200);

/// Without this, the statement of a replica that was stopped would run to its end with its locks.
/// Windows has no such setting.
const END_WITH_THE_CLIENT: &str = "
    DO $$
    BEGIN
        PERFORM set_config('client_connection_check_interval', '1s', true);
    EXCEPTION WHEN invalid_parameter_value OR undefined_object THEN
        NULL;
    END $$";

const LOCK_MIGRATIONS: &str =
    "SELECT pg_advisory_xact_lock(hashtextextended('outbox migrations', 0))";

/// An attempt that lasts this long has its locks, and is reported to be at work.
const AT_WORK_AFTER: Duration = Duration::from_secs(1);

/// The pause after a failed attempt is between this many times its length, and twice that.
const MIN_PAUSE_FACTOR: f64 = 5.0;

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
    let upgrade = Upgrade {
        kernel: None,
        application: &[Ledger::new(ledger, migrations)],
    };
    upgrade.run(db, report).await
}

/// What to apply in one transaction.
pub(super) struct Upgrade<'a> {
    /// The kernel's migrations, if they are a part of it. The kernel's functions follow them at
    /// once, since the application's migrations may call those.
    pub kernel: Option<Ledger<'a>>,

    pub application: &'a [Ledger<'a>],
}

/// How an attempt ended, unless it failed.
enum Attempt {
    Migrated,
    MetOlderReplicas { processes: Vec<i32> },
}

/// What an attempt takes from the one before it, and leaves for the pause after it.
#[derive(Default)]
struct RetryState {
    /// Why the last attempt gave up.
    last_wait: Option<LockWait>,

    /// How long the migrations themselves ran in the present attempt.
    worked_for: Duration,
}

impl Upgrade<'_> {
    pub async fn run(
        &self,
        db: &DatabaseConnection,
        report: impl Fn(Option<&LockWait>),
    ) -> Result<(), Error> {
        let pool = db.get_postgres_connection_pool();
        let observer = LockObserver::default();
        tokio::select! {
            outcome = self.retry(pool, &observer, &report) => outcome,
            never = observer.run(pool) => match never {},
        }
    }

    /// Makes attempts until one migrates, or fails for another reason than a lock.
    async fn retry(
        &self,
        pool: &PgPool,
        observer: &LockObserver,
        report: &impl Fn(Option<&LockWait>),
    ) -> Result<(), Error> {
        let mut state = RetryState::default();
        let mut logged: Vec<LockWait> = Vec::new();
        loop {
            let outcome = self.attempt(pool, observer, report, &mut state).await;
            let observed_wait = observer.stop_watching();
            let wait = match outcome {
                Ok(Attempt::Migrated) => return Ok(()),
                Ok(Attempt::MetOlderReplicas { processes }) => {
                    LockWait::for_older_replicas(processes)
                }
                Err(error) if error.is_busy() => observed_wait,
                Err(error) => return Err(error),
            };

            report(Some(&wait));
            metrics::counter!("outbox_migration_retries_total").increment(1);
            if !logged.iter().any(|earlier| earlier.has_same_cause(&wait)) {
                tracing::warn!("{wait}; it gives way, and will try again");
                logged.push(wait.clone());
            }

            sleep(pause_after(state.worked_for)).await;
            state = RetryState {
                last_wait: Some(wait),
                worked_for: Duration::ZERO,
            };
        }
    }

    async fn attempt(
        &self,
        pool: &PgPool,
        observer: &LockObserver,
        report: &impl Fn(Option<&LockWait>),
        state: &mut RetryState,
    ) -> Result<Attempt, Error> {
        let mut transaction = pool.begin().await?;
        lock_migrations(&mut transaction, observer).await?;

        if self.changes_a_used_schema(&mut transaction).await? {
            // A cause that was reported stands until it is known to be gone. Only another
            // replica's migration is, now that this one has the lock.
            let last_wait = state.last_wait.as_ref();
            if last_wait.is_none_or(|wait| wait.is_for_another_migration) {
                report(Some(&LockWait::for_older_replicas(Vec::new())));
            }

            let processes = running_replicas::watch(&mut transaction).await?;
            if !processes.is_empty() {
                transaction.rollback().await?;
                return Ok(Attempt::MetOlderReplicas { processes });
            }
        }

        let started = Instant::now();
        let applied = self.apply_reporting(&mut transaction, report).await;
        state.worked_for = started.elapsed();
        applied?;

        transaction.commit().await?;
        Ok(Attempt::Migrated)
    }

    /// Whether anything is due, in a schema on which a replica could be running. It refuses a newer
    /// schema.
    async fn changes_a_used_schema(&self, connection: &mut PgConnection) -> Result<bool, Error> {
        let mut is_used = false;
        let mut is_due = false;
        for ledger in self.kernel.iter().chain(self.application) {
            let applied = ledger.count_applied(connection).await?;
            is_used |= applied > 0;
            is_due |= applied < ledger.len();
        }

        if self.kernel.is_some() && !is_due {
            is_due = functions::are_outdated(connection).await?;
        }
        Ok(is_used && is_due)
    }

    /// Applies what is due, and reports that it is at work if that takes a while.
    async fn apply_reporting(
        &self,
        connection: &mut PgConnection,
        report: &impl Fn(Option<&LockWait>),
    ) -> Result<(), Error> {
        let mut applying = pin!(self.apply(connection));
        if let Ok(outcome) = timeout(AT_WORK_AFTER, &mut applying).await {
            return outcome;
        }

        report(None);
        applying.await
    }

    async fn apply(&self, connection: &mut PgConnection) -> Result<(), Error> {
        if let Some(kernel) = self.kernel {
            kernel.apply(connection).await?;
            functions::install(connection).await?;
        }
        for ledger in self.application {
            ledger.apply(connection).await?;
        }
        Ok(())
    }
}

/// Limits the transaction's waits, has them observed, and takes the migrations' lock.
async fn lock_migrations(
    transaction: &mut PgConnection,
    observer: &LockObserver,
) -> Result<(), sqlx::Error> {
    let settings = format!(
        "SET LOCAL lock_timeout = {}; {END_WITH_THE_CLIENT}",
        LOCK_TIMEOUT.as_millis()
    );
    sqlx::raw_sql(AssertSqlSafe(settings))
        .execute(&mut *transaction)
        .await?;

    let process = sqlx::query_scalar("SELECT pg_backend_pid()")
        .fetch_one(&mut *transaction)
        .await?;
    observer.watch(process);

    sqlx::raw_sql(LOCK_MIGRATIONS).execute(transaction).await?;
    Ok(())
}

/// An attempt may have held some tables while it worked, so writes get several times as long to
/// themselves.
fn pause_after(failed_attempt: Duration) -> Duration {
    let factor = MIN_PAUSE_FACTOR * (1.0 + fastrand::f64());
    failed_attempt.max(LOCK_TIMEOUT).mul_f64(factor)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::pause_after;

    #[test]
    fn writes_get_most_of_the_time_however_long_a_try_held_them_up() {
        for (attempt_ms, min_seconds) in [(1, 1.0), (200, 1.0), (30_000, 150.0)] {
            let pause = pause_after(Duration::from_millis(attempt_ms)).as_secs_f64();
            assert!(
                (min_seconds..=2.0 * min_seconds).contains(&pause),
                "{attempt_ms}: {pause}"
            );
        }
    }
}
