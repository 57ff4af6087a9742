//! A connection pool that keeps no connection which is half-open, or which leads to a server that
//! cannot be written.
//!
//! It is sqlx's pool with three hooks:
//!
//! - A new connection gets its session settings. If its server is read-only, it is used only once.
//! - A connection that is acquired is dropped if it is outdated, and pinged if it has been idle.
//! - A connection that is released gets a limited time to finish its work. It then waits in
//!   [`IdleConnections`], where sqlx cannot ping it.
//!
//! sqlx limits the wait for a connection, its hooks included, but nothing that follows a release.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use sqlx::{
    AssertSqlSafe, Connection, PgConnection, PgPool, Row,
    pool::PoolConnectionMetadata,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;
use web::WAIT_TIMEOUT;

use super::idle::{self, IdleConnections};

const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// A dropped request's statement goes on. Its connection keeps its slot in the pool until any wait
/// for a lock has ended, or the server would have more backends than the pool has slots.
const RELEASE_TIMEOUT: Duration = WAIT_TIMEOUT.saturating_add(Duration::from_secs(1));

/// A connection that has been idle for less is handed out with no ping.
const TRUSTED_IDLE_TIME: Duration = Duration::from_secs(1);

const LIFETIME: Duration = Duration::from_secs(30 * 60);

/// The pool dates a connection only after its hook, so an invalidation from there reaches this far
/// ahead.
const DATING_MARGIN: Duration = Duration::from_millis(250);

/// Marks the connections that were opened before some instant, since they may lead to the wrong
/// server. Each is closed when it is next acquired or released.
#[derive(Clone, Default)]
pub(super) struct PoolInvalidation(Arc<Mutex<Option<Instant>>>);

impl PoolInvalidation {
    pub fn invalidate_until(&self, instant: Instant) {
        let mut until = self.until();
        *until = Some(instant).max(*until);
    }

    /// Whether a connection of this age must be closed.
    fn is_outdated(&self, age: Duration) -> bool {
        age > LIFETIME
            || self
                .until()
                .is_some_and(|until| until + age > Instant::now())
    }

    fn until(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn pool(
    options: &PgConnectOptions,
    size: u32,
    invalidation: &PoolInvalidation,
    idle: &Arc<IdleConnections>,
) -> PgPool {
    let hooks = Arc::new(Hooks {
        invalidation: invalidation.clone(),
        idle: Arc::clone(idle),
    });
    let on_connect = Arc::clone(&hooks);
    let on_acquire = Arc::clone(&hooks);
    let on_release = hooks;

    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(WAIT_TIMEOUT)
        // The hooks do both of these. sqlx would do them first, and with no timeout.
        .test_before_acquire(false)
        .max_lifetime(None)
        .after_connect(move |connection, _| {
            Box::pin(Arc::clone(&on_connect).after_connect(connection))
        })
        .before_acquire(move |slot, metadata| {
            Box::pin(Arc::clone(&on_acquire).before_acquire(slot, metadata))
        })
        .after_release(move |slot, metadata| {
            Box::pin(Arc::clone(&on_release).after_release(slot, metadata))
        })
        .connect_lazy_with(options.clone())
}

struct Hooks {
    invalidation: PoolInvalidation,
    idle: Arc<IdleConnections>,
}

impl Hooks {
    async fn after_connect(self: Arc<Self>, connection: &mut PgConnection) -> sqlx::Result<()> {
        sqlx::raw_sql(include_str!("quiet_log.sql"))
            .execute(&mut *connection)
            .await?;
        let rows = sqlx::raw_sql(AssertSqlSafe(session_settings()))
            .fetch_all(connection)
            .await?;

        // A read-only connection still serves the caller that opened it, so that reads go on.
        let is_read_only = rows.last().is_some_and(|row| row.get(0));
        if is_read_only {
            self.invalidation
                .invalidate_until(Instant::now() + DATING_MARGIN);
        }
        Ok(())
    }

    /// Returns whether the connection may be used.
    async fn before_acquire(
        self: Arc<Self>,
        slot: &mut PgConnection,
        metadata: PoolConnectionMetadata,
    ) -> sqlx::Result<bool> {
        self.idle.put_back(slot)?;
        if self.invalidation.is_outdated(metadata.age) {
            return Ok(false);
        }

        if metadata.idle_for >= TRUSTED_IDLE_TIME {
            within(PING_TIMEOUT, slot.ping()).await?;
        }
        Ok(true)
    }

    /// Returns whether the connection stays in the pool.
    async fn after_release(
        self: Arc<Self>,
        slot: &mut PgConnection,
        metadata: PoolConnectionMetadata,
    ) -> sqlx::Result<bool> {
        let is_outdated = self.invalidation.is_outdated(metadata.age);
        let mut connection = within(PING_TIMEOUT, self.idle.take_out(slot)).await?;
        if is_outdated {
            idle::close(connection).await;
            return Ok(false);
        }

        within(RELEASE_TIMEOUT, finish(&mut connection)).await?;
        self.idle.keep(slot, connection);
        Ok(true)
    }
}

/// Sets up a session. The first column of its last row says whether the server is read-only.
///
/// - `client_connection_check_interval` ends the statement of a connection that was closed. A
///   server on Windows has no such setting.
/// - `idle_in_transaction_session_timeout` frees the row locks of a replica that has frozen or
///   vanished, which could otherwise last for hours. A limit that the server already has is kept.
fn session_settings() -> String {
    let lock_timeout = WAIT_TIMEOUT.as_millis();
    format!(
        "DO $$
         BEGIN
             PERFORM set_config('client_connection_check_interval', '1s', false);
         EXCEPTION WHEN invalid_parameter_value OR undefined_object THEN
             NULL;
         END $$;

         SET lock_timeout = {lock_timeout};

         SELECT current_setting('transaction_read_only') = 'on',
                CASE current_setting('idle_in_transaction_session_timeout')
                    WHEN '0' THEN set_config('idle_in_transaction_session_timeout', '60s', false)
                END"
    )
}

/// Sends what is unsent, such as a rollback, and waits for what is unanswered. Where there is
/// neither, it costs no round trip.
async fn finish(connection: &mut PgConnection) -> sqlx::Result<()> {
    if connection.should_flush() {
        connection.ping().await
    } else {
        connection.flush().await
    }
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    if let Ok(result) = timeout(limit, work).await {
        return result;
    }
    let message = format!("no answer within {limit:?}");
    Err(io::Error::new(io::ErrorKind::TimedOut, message).into())
}
