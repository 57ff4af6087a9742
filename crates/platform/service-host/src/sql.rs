//! The host's own statements, which are not limited to one tenant.

use sea_orm::{ConnectionTrait, DbBackend, Statement, Value};
use unit_of_work::Result;
use uuid::Uuid;

pub(crate) fn statement(sql: &str, values: impl IntoIterator<Item = Value>) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, sql, values)
}

/// The first column of each row.
pub(crate) async fn query_ids(db: &impl ConnectionTrait, query: Statement) -> Result<Vec<Uuid>> {
    let rows = db.query_all_raw(query).await?;
    rows.iter()
        .map(|row| Ok(row.try_get_by_index(0)?))
        .collect()
}
