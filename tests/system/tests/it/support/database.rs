//! Queries about a database itself. The constants are for `TestDatabase::count`.

use test_support::TestDatabase;

/// The database's sessions that wait for a lock.
pub const LOCK_WAITERS: &str =
    "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

/// The database's sessions that are inside `pg_sleep`, with which a test holds a statement up.
pub const SLEEPERS: &str =
    "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";

/// The database's own time, as text that can be put into a query.
pub async fn database_time(db: &TestDatabase) -> String {
    db.column("SELECT now()::text").await.remove(0)
}
