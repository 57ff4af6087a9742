//! A connection pool that keeps no connection to a server which cannot be written.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use sqlx::{
    AssertSqlSafe, Connection, PgPool, Row,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;
use web::PATIENCE;

const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// A dropped request's statement goes on. Its connection keeps its place in the pool until any wait for a lock has
/// ended, or the server would have more backends than the pool has places.
const RELEASE_TIMEOUT: Duration = PATIENCE.saturating_add(Duration::from_secs(1));
const TRUSTED_IDLE_TIME: Duration = Duration::from_secs(1);

/// A frozen or vanished replica would keep its row locks for hours; a limit that the server already has is kept.
/// The check ends the statement of a connection that was closed. Windows has no such setting.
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
pub(super) struct Doubt(Arc<Mutex<Option<Instant>>>);

impl Doubt {
    /// Each connection opened before `instant` is closed when it is next met.
    pub fn cast_until(&self, instant: Instant) {
        let mut until = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *until = Some(instant).max(*until);
    }

    fn covers(&self, age: Duration) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|until| until + age > Instant::now())
    }
}

/// The driver's own pings have no time limit, so a half-open connection would hold its place in the pool for minutes.
async fn answers(limit: Duration, wait: impl Future<Output = Result<(), sqlx::Error>>) -> Result<bool, sqlx::Error> {
    timeout(limit, wait).await.map_err(|_| sqlx::Error::PoolTimedOut)?.map(|()| true)
}

pub(super) fn pool(options: &PgConnectOptions, size: u32, doubt: &Doubt) -> PgPool {
    let [on_connect, on_acquire, on_release] = [(); 3].map(|()| doubt.clone());
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(PATIENCE)
        .test_before_acquire(false)
        .after_connect(move |connection, _| {
            let doubt = on_connect.clone();
            Box::pin(async move {
                let rows = sqlx::raw_sql(AssertSqlSafe(session_settings())).fetch_all(connection).await?;
                // It serves its one caller, so that reads go on. The margin covers the time until the pool dates it.
                if rows.last().is_some_and(|row| row.get(0)) {
                    doubt.cast_until(Instant::now() + Duration::from_millis(250));
                }
                Ok(())
            })
        })
        .before_acquire(move |connection, state| {
            let is_in_doubt = on_acquire.covers(state.age);
            Box::pin(async move {
                Ok(!is_in_doubt
                    && (state.idle_for < TRUSTED_IDLE_TIME || answers(PING_TIMEOUT, connection.ping()).await?))
            })
        })
        .after_release(move |connection, state| {
            let is_in_doubt = on_release.covers(state.age);
            // It waits for what is unanswered, and costs no round trip where nothing is.
            Box::pin(async move { Ok(!is_in_doubt && answers(RELEASE_TIMEOUT, connection.flush()).await?) })
        })
        .connect_lazy_with(options.clone())
}
