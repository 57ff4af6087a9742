//! A connection pool that keeps no connection which is half-open, or leads to a server that cannot
//! be written.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use sqlx::{
    AssertSqlSafe, Connection, PgConnection, PgPool, Row,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;
use web::PATIENCE;

use super::idle::{self, IdleConnections};

const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// A dropped request's statement goes on. Its connection keeps its place in the pool until any wait
/// for a lock has ended, or the server would have more backends than the pool has places.
const RELEASE_TIMEOUT: Duration = PATIENCE.saturating_add(Duration::from_secs(1));
const TRUSTED_IDLE_TIME: Duration = Duration::from_secs(1);
const LIFETIME: Duration = Duration::from_secs(30 * 60);

/// A frozen or vanished replica would keep its row locks for hours; a limit that the server already
/// has is kept. The check ends the statement of a connection that was closed. Windows has no such
/// setting.
fn session_settings() -> String {
    format!(
        "DO $$ BEGIN PERFORM set_config('client_connection_check_interval', '1s', false);
            EXCEPTION WHEN invalid_parameter_value OR undefined_object THEN NULL; END $$;
         SET lock_timeout = {};
         SELECT current_setting('transaction_read_only') = 'on',
                CASE current_setting('idle_in_transaction_session_timeout')
                    WHEN '0' THEN set_config('idle_in_transaction_session_timeout', '60s', false) END",
        PATIENCE.as_millis()
    )
}

/// The instant before which connections may lead to the wrong server.
#[derive(Clone, Default)]
pub(super) struct PoolInvalidation(Arc<Mutex<Option<Instant>>>);

impl PoolInvalidation {
    /// Each connection opened before `instant` is closed when it is next met.
    pub fn invalidate_until(&self, instant: Instant) {
        let mut until = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *until = Some(instant).max(*until);
    }

    /// Whether a connection of this age must be closed.
    fn retires(&self, age: Duration) -> bool {
        age > LIFETIME || self.covers(age)
    }

    fn covers(&self, age: Duration) -> bool {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .is_some_and(|until| until + age > Instant::now())
    }
}

async fn within<T>(
    limit: Duration,
    wait: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let silence = |_| {
        io::Error::new(
            io::ErrorKind::TimedOut,
            format!("no answer within {limit:?}"),
        )
    };
    timeout(limit, wait).await.map_err(silence)?
}

/// Sends what is unsent, such as a rollback, and waits for what is unanswered. Where nothing is, it
/// costs no round trip.
async fn finish(connection: &mut PgConnection) -> sqlx::Result<()> {
    if connection.should_flush() {
        connection.ping().await
    } else {
        connection.flush().await
    }
}

/// The driver limits the wait for a connection, with its hooks, and nothing that follows a release.
pub(super) fn pool(
    options: &PgConnectOptions,
    size: u32,
    invalidation: &PoolInvalidation,
    idle: &Arc<IdleConnections>,
) -> PgPool {
    let on_connect = invalidation.clone();
    let [on_acquire, on_release] = [(); 2].map(|()| (invalidation.clone(), Arc::clone(idle)));
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(PATIENCE)
        .test_before_acquire(false)
        // The hooks see to it. The driver would close an old connection before them, with no time
        // limit.
        .max_lifetime(None)
        .after_connect(move |connection, _| {
            let invalidation = on_connect.clone();
            Box::pin(async move {
                sqlx::raw_sql(include_str!("quiet_log.sql"))
                    .execute(&mut *connection)
                    .await?;
                let rows = sqlx::raw_sql(AssertSqlSafe(session_settings()))
                    .fetch_all(connection)
                    .await?;
                // It serves its one caller, so that reads go on. The margin covers the time until
                // the pool dates it.
                if rows.last().is_some_and(|row| row.get(0)) {
                    invalidation.invalidate_until(Instant::now() + Duration::from_millis(250));
                }
                Ok(())
            })
        })
        .before_acquire(move |place, state| {
            let (invalidation, idle) = &on_acquire;
            let is_retired = invalidation.retires(state.age);
            let put_back = idle.put_back(place);
            Box::pin(async move {
                put_back?;
                if !is_retired && state.idle_for >= TRUSTED_IDLE_TIME {
                    within(PING_TIMEOUT, place.ping()).await?;
                }
                Ok(!is_retired)
            })
        })
        .after_release(move |place, state| {
            let (invalidation, idle) = &on_release;
            let is_retired = invalidation.retires(state.age);
            let idle = Arc::clone(idle);
            Box::pin(async move {
                let mut connection = within(PING_TIMEOUT, idle.take_out(place)).await?;
                if is_retired {
                    idle::close(connection).await;
                    return Ok(false);
                }
                within(RELEASE_TIMEOUT, finish(&mut connection)).await?;
                idle.keep(place, connection);
                Ok(true)
            })
        })
        .connect_lazy_with(options.clone())
}
