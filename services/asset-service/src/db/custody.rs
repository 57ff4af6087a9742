//! Who held an asset and when, read from its history.

use std::collections::HashMap;

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::FromQueryResult;
use serde::Serialize;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use utoipa::ToSchema;

use super::{asset::AssetId, holder::EmployeeId};
use crate::domain::custody::Span;

/// The history entries at which one custody began and ended. A day is set where it was recorded
/// later.
#[derive(FromQueryResult)]
pub struct CustodyEntries {
    pub asset_id: AssetId,
    pub employee_id: EmployeeId,
    pub began_version: i64,
    pub began_at: DateTime<Utc>,
    pub began_on: Option<NaiveDate>,
    pub began_by: String,
    pub ended_version: Option<i64>,
    pub ended_at: Option<DateTime<Utc>>,
    pub ended_on: Option<NaiveDate>,
    pub ended_by: Option<String>,
    pub outcome: Option<String>,
    pub note: Option<String>,
}

impl CustodyEntries {
    pub fn span(&self, date_at: impl Fn(DateTime<Utc>) -> NaiveDate) -> Span {
        Span {
            employee_id: self.employee_id,
            began_on: self.began_on.unwrap_or(date_at(self.began_at)),
            ended_on: self.ended_on.or(self.ended_at.map(&date_at)),
        }
    }
}

/// The newest custodies of each asset, newest first. A check-out that was a mistake is none.
async fn newest(
    scope: &impl TenantScope,
    asset_ids: Vec<AssetId>,
    limit: Option<i64>,
) -> Result<Vec<CustodyEntries>> {
    let sql = tenant_sql!(
        "SELECT asset.id AS asset_id, custody.* FROM unnest($2::uuid[]) asset (id), LATERAL (
             SELECT (began.changes -> 'holderId' ->> 'to')::uuid AS employee_id,
                    began.version AS began_version, began.at_utc AS began_at, began.effective_on AS began_on, began.user_id AS began_by,
                    ended.version AS ended_version, ended.at_utc AS ended_at, ended.effective_on AS ended_on, ended.user_id AS ended_by,
                    replace(replace(ended.changes -> 'status' ->> 'to', 'Available', 'Returned'), 'Retired', 'Kept') AS outcome,
                    ended.note
             FROM history began
             LEFT JOIN LATERAL (
                 SELECT * FROM history
                 WHERE aggregate_id = began.aggregate_id AND version > began.version
                   AND action IN ('AssetReturned', 'AssetLostOrDamaged', 'AssetRetired')
                 ORDER BY version LIMIT 1
             ) ended ON true
             WHERE began.tenant_id = $1 AND began.aggregate_id = asset.id AND began.action = 'AssetAssigned'
               AND ended.changes -> 'mistake' IS NULL
             ORDER BY began.version DESC LIMIT $3
         ) custody"
    );
    scope.query(sql, [asset_ids.into(), limit.into()]).await
}

/// An asset's custodies, oldest first.
pub async fn list(scope: &impl TenantScope, asset_id: AssetId) -> Result<Vec<CustodyEntries>> {
    let mut custodies = newest(scope, vec![asset_id], None).await?;
    custodies.sort_by_key(|custody| custody.began_version);
    Ok(custodies)
}

/// An asset's latest custody, which may have ended.
pub async fn latest_of(
    scope: &impl TenantScope,
    asset_id: AssetId,
) -> Result<Option<CustodyEntries>> {
    Ok(newest(scope, vec![asset_id], Some(1)).await?.pop())
}

/// The days of the latest custody of each of these assets that has had one.
pub async fn latest(
    scope: &impl TenantScope,
    asset_ids: Vec<AssetId>,
    date_at: impl Fn(DateTime<Utc>) -> NaiveDate,
) -> Result<HashMap<AssetId, Span>> {
    let custodies = newest(scope, asset_ids, Some(1)).await?;
    Ok(custodies
        .into_iter()
        .map(|custody| (custody.asset_id, custody.span(&date_at)))
        .collect())
}

/// Makes the history entry at which a custody began or ended count from another day.
pub async fn move_entry(
    unit: &Unit,
    asset_id: AssetId,
    version: i64,
    day: NaiveDate,
) -> Result<()> {
    let sql = tenant_sql!(
        "UPDATE history SET effective_on = $4 WHERE tenant_id = $1 AND aggregate_id = $2 AND version = $3"
    );
    unit.run(sql, [asset_id.into(), version.into(), day.into()])
        .await
        .map(drop)
}

/// An entry of an asset's history at which someone stopped holding it, or answering for its loss.
#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    #[schema(value_type = Uuid)]
    pub asset_id: AssetId,
    #[schema(example = "AssetReturned")]
    action: String,
    at_utc: DateTime<Utc>,
    note: Option<String>,
}

/// As in the index `ix_history_released`.
macro_rules! released {
    ($start:literal, $end:literal) => {
        tenant_sql!(concat!(
            $start,
            " WHERE action IN ('AssetReturned', 'AssetLostOrDamaged', 'AssetRestored', 'AssetRetired') AND tenant_id = $1
                AND coalesce(changes -> 'holderId' ->> 'from', changes -> 'lostById' ->> 'from') = $2::uuid::text ",
            $end
        ))
    };
}

pub async fn releases_of(
    scope: &impl TenantScope,
    employee_id: EmployeeId,
) -> Result<Vec<Release>> {
    let sql = released!(
        "SELECT aggregate_id AS asset_id, action, at_utc, note FROM history",
        "ORDER BY at_utc, version"
    );
    scope.query(sql, [employee_id.into()]).await
}

pub async fn forget_notes(unit: &Unit, employee_id: EmployeeId) -> Result<()> {
    unit.run(
        released!("UPDATE history SET note = NULL", "AND note IS NOT NULL"),
        [employee_id.into()],
    )
    .await
    .map(drop)
}
