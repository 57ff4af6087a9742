//! Finding out which lock a migration waits for. Only another connection can see it, and only while
//! it waits.

use std::{convert::Infallible, fmt, time::Duration};

use sqlx::PgPool;
use tokio::{sync::watch, time::sleep};

const LOOK_EVERY: Duration = Duration::from_millis(50);

/// A wait for a row shows the table in a second lock. The last test spares a busy server the
/// reading of all its locks.
const WAITING: &str = "
    SELECT (SELECT relation::regclass::text FROM pg_locks
            WHERE pid = $1 AND relation IS NOT NULL AND (NOT granted OR locktype = 'tuple') LIMIT 1) AS table,
           pg_blocking_pids($1) AS blockers, wait_event = 'advisory' AS is_for_another_migration
    FROM pg_stat_activity WHERE pid = $1 AND wait_event_type = 'Lock'";

/// What a migration waits for: a lock, another migration or older replicas. Its text form says so
/// to an operator.
#[derive(Clone, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
#[non_exhaustive]
pub struct LockWait {
    /// The table or index, if it is known.
    pub table: Option<String>,
    /// The PostgreSQL processes that are in the way, if they are known.
    pub blockers: Vec<i32>,
    /// Whether it is only that another replica is migrating.
    pub is_for_another_migration: bool,
    /// Whether it waits for older replicas to stop. With no `blockers`, it is still finding out
    /// whether there are any.
    #[sqlx(default)]
    pub is_for_older_replicas: bool,
}

impl LockWait {
    pub(super) fn for_older_replicas(blockers: Vec<i32>) -> Self {
        Self {
            blockers,
            is_for_older_replicas: true,
            ..Self::default()
        }
    }

    /// A replica uses any of its connections, so another process of one says nothing new.
    pub(super) fn has_same_cause(&self, other: &Self) -> bool {
        self == other
            || (self.is_for_older_replicas && other.is_for_older_replicas)
            || (self.is_for_another_migration && other.is_for_another_migration)
    }
}

impl fmt::Display for LockWait {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.table {
            _ if self.is_for_older_replicas && self.blockers.is_empty() => {
                write!(
                    formatter,
                    "a migration waits a few seconds, to see whether an older replica is running"
                )?;
            }
            _ if self.is_for_older_replicas => {
                write!(formatter, "a migration waits for an older replica to stop")?
            }
            _ if self.is_for_another_migration => {
                write!(formatter, "a migration waits for another replica's")?
            }
            Some(table) => write!(formatter, "a migration waits for a lock on {table}")?,
            None => write!(formatter, "a migration waits for a lock")?,
        }
        let blockers: Vec<_> = self.blockers.iter().map(i32::to_string).collect();
        match blockers.as_slice() {
            [] => Ok(()),
            [only] => write!(formatter, ", behind PostgreSQL process {only}"),
            several => write!(
                formatter,
                ", behind PostgreSQL processes {}",
                several.join(", ")
            ),
        }
    }
}

/// Keeps the last wait of a migration's process in `seen`.
pub(super) async fn observe(
    pool: &PgPool,
    process: &watch::Sender<Option<i32>>,
    seen: &watch::Sender<LockWait>,
) -> Infallible {
    loop {
        sleep(LOOK_EVERY).await;
        let Some(process) = *process.borrow() else {
            continue;
        };
        match sqlx::query_as::<_, LockWait>(WAITING)
            .bind(process)
            .fetch_optional(pool)
            .await
        {
            Ok(Some(wait)) if !wait.blockers.is_empty() => drop(seen.send_replace(wait)),
            Ok(_) => {}
            // The wait is still reported, without its cause. A pool of one connection has none to
            // spare.
            Err(error) => tracing::debug!(%error, "cannot see what a migration waits for"),
        }
    }
}
