//! Statements about an aggregate's table, across tenants.

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, EntityName, Statement, Value};
use unit_of_work::{Aggregate, Result};
use uuid::Uuid;

pub fn table_of<A: Aggregate>() -> &'static str {
    A::Entity::default().table_name()
}

pub fn statement<const N: usize>(sql: &str, values: [Value; N]) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, sql, values)
}

/// The first column of each row.
pub async fn ids(db: &impl ConnectionTrait, query: Statement) -> Result<Vec<Uuid>> {
    let rows = db.query_all_raw(query).await?;
    rows.iter()
        .map(|row| Ok(row.try_get_by_index(0)?))
        .collect()
}

/// Oldest first.
pub async fn lock<A: Aggregate>(
    transaction: &DatabaseTransaction,
    ids: Vec<Uuid>,
) -> Result<Vec<A>> {
    let sql = format!(
        "SELECT * FROM {} WHERE id = ANY ($1) ORDER BY id FOR NO KEY UPDATE",
        table_of::<A>()
    );
    Ok(A::find_by_statement(statement(&sql, [ids.into()]))
        .all(transaction)
        .await?)
}
