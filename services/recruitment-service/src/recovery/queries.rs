//! What a recovery reads from the history.

use chrono::{DateTime, Utc};
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};

use crate::applications::model::ApplicationId;

#[derive(FromQueryResult)]
struct WithdrawalRow {
    at_utc: DateTime<Utc>,
}

/// When an application was last withdrawn, which is when its hire was rescinded.
pub async fn rescinded_at(unit: &Unit, id: ApplicationId) -> Result<Option<DateTime<Utc>>> {
    let sql = tenant_sql!(
        "SELECT at_utc
         FROM history
         WHERE tenant_id = $1 AND aggregate_id = $2 AND changes -> 'status' ->> 'to' = 'Withdrawn'"
    );
    let rows: Vec<WithdrawalRow> = unit.query(sql, [id.into()]).await?;
    Ok(rows.into_iter().map(|row| row.at_utc).max())
}
