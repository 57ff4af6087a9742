//! SQL helpers. Background work spans the tenants, so it takes a bare connection and not a unit.

use sea_orm::{ConnectionTrait, DbBackend, FromQueryResult, Statement, Value};
use unit_of_work::{Error, Result};

pub async fn query_all_tenants<T: FromQueryResult, const N: usize>(
    db: &impl ConnectionTrait,
    sql: &str,
    values: [Value; N],
) -> Result<Vec<T>> {
    let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
    Ok(T::find_by_statement(statement).all(db).await?)
}

/// Runs a statement, and counts the rows that it changed.
pub async fn execute_all_tenants<const N: usize>(
    db: &impl ConnectionTrait,
    sql: &str,
    values: [Value; N],
) -> Result<u64> {
    let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
    Ok(db.execute_raw(statement).await?.rows_affected())
}

/// For a statement that always gives one row.
pub fn single_row<T>(mut rows: Vec<T>) -> Result<T> {
    rows.pop()
        .ok_or_else(|| Error::Internal("a query gave no row".into()))
}

/// The row of `SELECT … AS value`.
#[derive(FromQueryResult)]
pub struct BoolRow {
    pub value: bool,
}
