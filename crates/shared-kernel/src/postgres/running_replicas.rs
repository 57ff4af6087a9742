//! Finds out whether any replica is running on a schema that is about to be migrated.
//!
//! A replica starts its work only once it has applied all its migrations. So one that is at work
//! while a migration is due must be older, and its version need not be known.
//!
//! A list of sessions cannot tell: replicas do not name themselves, a pooler keeps sessions that
//! nobody uses, and services may share a database with a schema each. But every replica polls: a
//! relay claims, a consumer looks for replays, and a healer, which no setting switches off, looks
//! for rewinds. So the migration takes the locks that those polls need, and sees who comes to wait
//! for them. Staging an event needs none of these locks.

use std::time::Duration;

use sqlx::PgConnection;
use tokio::time::{Instant, sleep};

/// Each of those polls comes at least once a second, and a busy machine may be late with it.
const WATCH_DURATION: Duration = Duration::from_secs(4);

/// The first release has no healer. Its services count their inbox every five seconds, and skip a
/// turn when that is slow.
const WATCH_DURATION_WITHOUT_HEALER: Duration = Duration::from_secs(12);

/// A replica that is found has waited for about this long.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The second lock is the one in `sql/lock.sql`, whose function has not always had the same name.
const LOCK_INBOX_AND_CLAIMS: &str = "
    LOCK TABLE inbox_messages;
    SELECT pg_advisory_xact_lock('outbox_messages'::regclass::oid::integer, 1)";

/// The processes that wait for this transaction's locks, and look like replicas.
///
/// A replica calls the kernel's functions, or in the first release reads its due replays with a
/// query of its own. Where PostgreSQL hides a statement, as it does another role's, any role that
/// may write the inbox counts. Another new replica waits too, but for the migrations' own lock,
/// which is left out.
const WAITING_REPLICAS: &str = r"
    SELECT pid
    FROM pg_stat_activity
    WHERE pid IN (
          SELECT pid
          FROM pg_locks
          WHERE NOT granted
            AND pg_backend_pid() = ANY (pg_blocking_pids(pid))
            AND (locktype = 'relation' OR classid = 'outbox_messages'::regclass)
      )
      AND application_name NOT IN ('psql', 'pg_dump')
      AND (
          query ~ '^SELECT ([*] FROM )?(inbox|outbox)_[a-z_]+[(]'
          OR starts_with(
              query,
              'SELECT event_id, body, traceparent FROM inbox_messages WHERE replay_due'
          )
          OR (
              query IN ('', '<insufficient privilege>')
              AND has_table_privilege(usesysid, 'inbox_messages', 'INSERT')
          )
      )
    ORDER BY pid";

/// Gives the PostgreSQL processes of the first replicas that poll, or none if all stays quiet. The
/// locks last as long as the caller's transaction, so a replica that comes later cannot work beside
/// the migration either.
pub(super) async fn watch(transaction: &mut PgConnection) -> Result<Vec<i32>, sqlx::Error> {
    if !has_table(transaction, "inbox_messages").await? {
        return Ok(Vec::new());
    }

    sqlx::raw_sql(LOCK_INBOX_AND_CLAIMS)
        .execute(&mut *transaction)
        .await?;

    let has_healer = has_table(transaction, "outbox_rewinds").await?;
    let duration = if has_healer {
        sqlx::raw_sql("LOCK TABLE outbox_rewinds")
            .execute(&mut *transaction)
            .await?;
        WATCH_DURATION
    } else {
        WATCH_DURATION_WITHOUT_HEALER
    };

    let deadline = Instant::now() + duration;
    loop {
        sleep(POLL_INTERVAL).await;

        // A transaction otherwise keeps its first view of the sessions.
        sqlx::raw_sql("SELECT pg_stat_clear_snapshot()")
            .execute(&mut *transaction)
            .await?;
        let replicas = sqlx::query_scalar(WAITING_REPLICAS)
            .fetch_all(&mut *transaction)
            .await?;
        if !replicas.is_empty() || Instant::now() >= deadline {
            return Ok(replicas);
        }
    }
}

async fn has_table(connection: &mut PgConnection, name: &str) -> Result<bool, sqlx::Error> {
    sqlx::query_scalar("SELECT to_regclass($1) IS NOT NULL")
        .bind(name)
        .fetch_one(connection)
        .await
}
