//! Who held an asset and when, read from its history.

use chrono::{DateTime, Utc};
use sea_orm::{DbBackend, FromQueryResult, Statement};
use serde::Serialize;
use service_host::{Result, Scope};
use utoipa::ToSchema;
use uuid::Uuid;

/// One person's time with an asset.
#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Custody {
    /// The asset's version once it was assigned.
    pub version: i64,
    employee_id: Uuid,
    assigned_at_utc: DateTime<Utc>,
    assigned_by: String,
    /// Null while they still hold it.
    ended_at_utc: Option<DateTime<Utc>>,
    ended_by: Option<String>,
    /// `Returned`, `Lost` or `Damaged`.
    #[schema(example = "Returned")]
    outcome: Option<String>,
    /// What was noted when it was reported.
    note: Option<String>,
}

pub async fn list(scope: &impl Scope, asset_id: Uuid, after_version: i64, limit: usize) -> Result<Vec<Custody>> {
    let sql = "SELECT began.version, (began.changes -> 'holderId' ->> 'to')::uuid AS employee_id, began.at_utc AS assigned_at_utc,
                      began.user_id AS assigned_by, ended.at_utc AS ended_at_utc, ended.user_id AS ended_by, ended.note,
                      replace(ended.changes -> 'status' ->> 'to', 'Available', 'Returned') AS outcome
               FROM history began LEFT JOIN LATERAL (
                   SELECT * FROM history WHERE aggregate_id = began.aggregate_id AND version > began.version
                     AND action IN ('AssetReturned', 'AssetLostOrDamaged') ORDER BY version LIMIT 1
               ) ended ON true
               WHERE began.tenant_id = $1 AND began.aggregate_id = $2 AND began.action = 'AssetAssigned' AND began.version > $3
               ORDER BY began.version LIMIT $4";
    let values = [scope.tenant().0.into(), asset_id.into(), after_version.into(), (limit as i64).into()];
    Ok(Custody::find_by_statement(Statement::from_sql_and_values(DbBackend::Postgres, sql, values))
        .all(scope.db())
        .await?)
}
