//! The tables and their queries. Those that take a bare connection span the tenants, for background
//! work.

pub mod attempts;
pub mod deliveries;
pub mod feed;
pub mod hires;
pub mod people;
pub mod plain_text;
pub mod producers;
pub mod retention;
pub mod standing;
pub mod webhook;

use sea_orm::{ConnectionTrait, DbBackend, FromQueryResult, Statement, Value};
use unit_of_work::{Error, Result};

async fn across_tenants<T: FromQueryResult, const N: usize>(
    db: &impl ConnectionTrait,
    sql: &str,
    values: [Value; N],
) -> Result<Vec<T>> {
    Ok(T::find_by_statement(Statement::from_sql_and_values(
        DbBackend::Postgres,
        sql,
        values,
    ))
    .all(db)
    .await?)
}

/// Counts the rows that it changed.
async fn run_across_tenants<const N: usize>(
    db: &impl ConnectionTrait,
    sql: &str,
    values: [Value; N],
) -> Result<u64> {
    Ok(db
        .execute_raw(Statement::from_sql_and_values(
            DbBackend::Postgres,
            sql,
            values,
        ))
        .await?
        .rows_affected())
}

/// For a statement that always gives one row.
fn only<T>(mut rows: Vec<T>) -> Result<T> {
    rows.pop()
        .ok_or_else(|| Error::Internal("a query gave no row".into()))
}

#[derive(FromQueryResult)]
struct Truth {
    is_so: bool,
}
