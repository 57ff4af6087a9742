//! What to ask of a database before relying on it. These work before the first migration too.

use sqlx::{FromRow, PgExecutor};

use crate::error::Error;

const WRITE_OBSTACLE: &str = "
    SELECT CASE
        WHEN pg_is_in_recovery() THEN 'Standby'
        WHEN current_setting('transaction_read_only') = 'on' THEN 'ReadOnly'
        WHEN NOT has_table_privilege(to_regclass('outbox_messages'), 'INSERT') THEN 'NoPrivilege'
        WHEN current_setting('synchronous_standby_names') = '' THEN NULL
        WHEN EXISTS (
            SELECT
            FROM pg_stat_activity
            WHERE wait_event = 'SyncRep'
              AND state_change < now() - interval '3 seconds'
        ) THEN 'WaitsForStandby'
    END";

/// `SQL_ASCII` stores whatever bytes it is given.
const NARROW_ENCODING: &str = "
    SELECT name, to_regclass('outbox_messages') IS NULL AS is_unmigrated
    FROM current_setting('server_encoding') name
    WHERE name NOT IN ('UTF8', 'SQL_ASCII')";

/// Why a database that answers would commit no event. Its text completes "the database …", and
/// names no host or role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, sqlx::Type)]
#[sqlx(type_name = "text")]
#[non_exhaustive]
pub enum WriteObstacle {
    /// The server is a standby.
    #[error("is read-only: it is a standby")]
    Standby,

    /// The connection's transactions are read-only.
    #[error("is read-only: default_transaction_read_only is on")]
    ReadOnly,

    /// The connection's role may not insert into the outbox.
    #[error("does not let its role write")]
    NoPrivilege,

    /// A commit has waited for a synchronous standby for some seconds.
    #[error("commits nothing: it waits for a synchronous standby")]
    WaitsForStandby,
}

/// Finds out whether anything keeps events from being staged now. It writes nothing itself, and
/// has no timeout.
///
/// # Errors
/// If the database is away.
pub async fn write_obstacle(
    database: impl PgExecutor<'_>,
) -> Result<Option<WriteObstacle>, sqlx::Error> {
    sqlx::query_scalar(WRITE_OBSTACLE).fetch_one(database).await
}

/// A database's encoding that cannot store every character.
#[derive(Clone, Debug, FromRow)]
#[non_exhaustive]
pub struct NarrowEncoding {
    /// PostgreSQL's name for it, such as `LATIN1`.
    pub name: String,

    /// Whether the kernel's tables are yet to be made, so that making the database anew loses
    /// nothing.
    pub is_unmigrated: bool,
}

/// Gives the database's encoding if it cannot store every character.
///
/// # Errors
/// If the database is away.
pub async fn narrow_encoding(
    database: impl PgExecutor<'_>,
) -> Result<Option<NarrowEncoding>, Error> {
    let query = sqlx::query_as(NARROW_ENCODING);
    Ok(query.fetch_optional(database).await?)
}

#[cfg(test)]
mod tests {
    use test_support::TestDatabase;

    use super::{WriteObstacle, write_obstacle};

    #[tokio::test]
    async fn a_read_only_connection_is_an_obstacle_and_a_missing_outbox_is_none() {
        let db = TestDatabase::create().await;
        assert_eq!(write_obstacle(&db.pool).await.unwrap(), None);

        let mut read_only = db.pool.begin_with("BEGIN READ ONLY").await.unwrap();
        let obstacle = write_obstacle(&mut *read_only).await.unwrap();
        assert_eq!(obstacle, Some(WriteObstacle::ReadOnly));
    }
}
