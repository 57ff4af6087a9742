//! The database's own way of comparing names.

use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};

/// Returns the texts as a search reads them, in the same order.
pub async fn plain_texts(unit: &Unit, texts: Vec<String>) -> Result<Vec<String>> {
    #[derive(FromQueryResult)]
    struct Plain {
        text: String,
    }

    let sql = tenant_sql!("SELECT $1 AS tenant_id, plain_text(unnest($2::text[])) AS text");
    let rows: Vec<Plain> = unit.query(sql, [texts.into()]).await?;
    Ok(rows.into_iter().map(|row| row.text).collect())
}
