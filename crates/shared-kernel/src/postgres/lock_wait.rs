//! Finding out which lock a migration waits for. Only another connection can see it, and only while
//! it waits.

use std::{convert::Infallible, fmt, time::Duration};

use sqlx::PgPool;
use tokio::{sync::watch, time::sleep};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What the process `$1` waits for. A wait for a row shows its table in a second lock, on the
/// tuple. The test of `wait_event_type` spares a busy server the reading of all its locks.
const WAIT_OF_PROCESS: &str = "
    SELECT (
               SELECT relation::regclass::text
               FROM pg_locks
               WHERE pid = $1
                 AND relation IS NOT NULL
                 AND (NOT granted OR locktype = 'tuple')
               LIMIT 1
           ) AS table,
           pg_blocking_pids($1) AS blockers,
           wait_event = 'advisory' AS is_for_another_migration
    FROM pg_stat_activity
    WHERE pid = $1
      AND wait_event_type = 'Lock'";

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

    /// Whether two waits are worth only one line in the log. A replica uses any of its connections,
    /// so a wait for another process of one says nothing new.
    pub(super) fn has_same_cause(&self, other: &Self) -> bool {
        self == other
            || (self.is_for_older_replicas && other.is_for_older_replicas)
            || (self.is_for_another_migration && other.is_for_another_migration)
    }
}

impl fmt::Display for LockWait {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a migration waits ")?;
        if self.is_for_older_replicas && self.blockers.is_empty() {
            formatter.write_str("a few seconds, to see whether an older replica is running")?;
        } else if self.is_for_older_replicas {
            formatter.write_str("for an older replica to stop")?;
        } else if self.is_for_another_migration {
            formatter.write_str("for another replica's")?;
        } else if let Some(table) = &self.table {
            write!(formatter, "for a lock on {table}")?;
        } else {
            formatter.write_str("for a lock")?;
        }

        let blockers: Vec<String> = self.blockers.iter().map(i32::to_string).collect();
        let list = blockers.join(", ");
        match blockers.len() {
            0 => Ok(()),
            1 => write!(formatter, ", behind PostgreSQL process {list}"),
            _ => write!(formatter, ", behind PostgreSQL processes {list}"),
        }
    }
}

/// Watches a migration's PostgreSQL process from another connection.
#[derive(Default)]
pub(super) struct LockObserver {
    /// The process of the present attempt, if one is under way.
    process: watch::Sender<Option<i32>>,

    /// The last lock that the process was seen to wait for.
    last_wait: watch::Sender<LockWait>,
}

impl LockObserver {
    pub fn watch(&self, process: i32) {
        self.process.send_replace(Some(process));
    }

    /// Gives the last wait that was seen. If none was, all of its fields are empty.
    pub fn stop_watching(&self) -> LockWait {
        self.process.send_replace(None);
        self.last_wait.send_replace(LockWait::default())
    }

    /// Polls for as long as the caller lets it.
    pub async fn run(&self, pool: &PgPool) -> Infallible {
        loop {
            sleep(POLL_INTERVAL).await;
            let Some(process) = *self.process.borrow() else {
                continue;
            };

            let query = sqlx::query_as::<_, LockWait>(WAIT_OF_PROCESS).bind(process);
            match query.fetch_optional(pool).await {
                Ok(Some(wait)) if !wait.blockers.is_empty() => {
                    self.last_wait.send_replace(wait);
                }
                Ok(_) => {}
                // A pool of one connection has none to spare. The wait is then still reported,
                // without its cause.
                Err(error) => tracing::debug!(%error, "cannot see what a migration waits for"),
            }
        }
    }
}
