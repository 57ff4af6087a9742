//! Whether a database can be written now. Readiness, `database_up` and the search for a primary all
//! ask this.

use std::time::Duration;

use sqlx::PgExecutor;

const TIMEOUT: Duration = Duration::from_secs(2);

/// It writes nothing, since anyone may ask for readiness. Its answers are for anyone too.
const OBSTACLE: &str = "SELECT CASE
    WHEN pg_is_in_recovery() THEN 'is read-only: it is a standby'
    WHEN current_setting('transaction_read_only') = 'on' THEN 'is read-only: default_transaction_read_only is on'
    WHEN NOT has_table_privilege(to_regclass('outbox_messages'), 'INSERT') THEN 'does not let its role write'
    WHEN current_setting('synchronous_standby_names') = '' THEN NULL
    WHEN EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND state_change < now() - interval '3 seconds')
        THEN 'commits nothing: it waits for a synchronous standby'
    END";

#[derive(Debug, thiserror::Error)]
pub enum Unwritable {
    #[error("its database {0}")]
    Refuses(String),
    /// The cause may name hosts and roles, so it is for the log and for operators.
    #[error("its database does not answer")]
    Away(#[source] sqlx::Error),
}

pub async fn check_writable(database: impl PgExecutor<'_>) -> Result<(), Unwritable> {
    let asked =
        tokio::time::timeout(TIMEOUT, sqlx::query_scalar(OBSTACLE).fetch_one(database)).await;
    let obstacle: Option<String> = asked
        .unwrap_or_else(|late| Err(sqlx::Error::Io(late.into())))
        .map_err(Unwritable::Away)?;
    obstacle.map_or(Ok(()), |obstacle| Err(Unwritable::Refuses(obstacle)))
}
