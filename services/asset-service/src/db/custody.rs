//! Who held an asset and when, read from its history.

use std::collections::HashMap;

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::FromQueryResult;
use serde::Serialize;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use utoipa::ToSchema;

use super::{asset::AssetId, holder::EmployeeId};

/// One person's time with an asset.
#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Custody {
    /// The asset's version once it was assigned.
    pub version: i64,
    #[schema(value_type = Uuid)]
    pub employee_id: EmployeeId,
    /// The day on which it began.
    #[schema(value_type = NaiveDate)]
    pub assigned_on: Option<NaiveDate>,
    /// For custody that was recorded later, the start of that day.
    pub assigned_at_utc: DateTime<Utc>,
    assigned_by: String,
    /// Null while they still hold it.
    pub ended_at_utc: Option<DateTime<Utc>>,
    /// Set by a transfer that was recorded later.
    #[serde(skip)]
    pub ended_on: Option<NaiveDate>,
    ended_by: Option<String>,
    /// `Returned`, `Lost`, `Damaged` or `Kept`.
    #[schema(example = "Returned")]
    outcome: Option<String>,
    /// What was noted when it ended.
    note: Option<String>,
}

pub async fn list(
    scope: &impl TenantScope,
    asset_id: AssetId,
    after_version: i64,
    limit: usize,
) -> Result<Vec<Custody>> {
    let sql = tenant_sql!(
        "SELECT began.version, (began.changes -> 'holderId' ->> 'to')::uuid AS employee_id, began.at_utc AS assigned_at_utc,
                began.effective_on AS assigned_on, began.user_id AS assigned_by, ended.at_utc AS ended_at_utc, ended.effective_on AS ended_on,
                ended.user_id AS ended_by, ended.note,
                replace(replace(ended.changes -> 'status' ->> 'to', 'Available', 'Returned'), 'Retired', 'Kept') AS outcome
         FROM history began LEFT JOIN LATERAL (
             SELECT * FROM history WHERE aggregate_id = began.aggregate_id AND version > began.version
               AND action IN ('AssetReturned', 'AssetLostOrDamaged', 'AssetRetired') ORDER BY version LIMIT 1
         ) ended ON true
         WHERE began.tenant_id = $1 AND began.aggregate_id = $2 AND began.action = 'AssetAssigned' AND began.version > $3
         ORDER BY began.version LIMIT $4"
    );
    scope.query(sql, [asset_id.into(), after_version.into(), (limit as i64).into()]).await
}

#[derive(Clone, Copy)]
pub struct Began {
    pub employee_id: EmployeeId,
    pub on: NaiveDate,
}

/// The latest custody of each of these assets that has had one. It may have ended.
pub async fn latest(
    scope: &impl TenantScope,
    asset_ids: Vec<AssetId>,
    date_at: impl Fn(DateTime<Utc>) -> NaiveDate,
) -> Result<HashMap<AssetId, Began>> {
    #[derive(FromQueryResult)]
    struct Entry {
        id: AssetId,
        employee_id: EmployeeId,
        effective_on: Option<NaiveDate>,
        at_utc: DateTime<Utc>,
    }
    let sql = tenant_sql!(
        "SELECT asset.id, began.* FROM unnest($2::uuid[]) asset (id), LATERAL (
             SELECT (changes -> 'holderId' ->> 'to')::uuid AS employee_id, effective_on, at_utc FROM history
             WHERE tenant_id = $1 AND aggregate_id = asset.id AND action = 'AssetAssigned' ORDER BY version DESC LIMIT 1
         ) began"
    );
    let began = |Entry { id, employee_id, effective_on, at_utc }| {
        (id, Began { employee_id, on: effective_on.unwrap_or(date_at(at_utc)) })
    };
    Ok(scope.query(sql, [asset_ids.into()]).await?.into_iter().map(began).collect())
}

pub async fn count(scope: &impl TenantScope, asset_id: AssetId) -> Result<u64> {
    let sql = tenant_sql!(
        "SELECT count(*) FROM history WHERE tenant_id = $1 AND aggregate_id = $2 AND action = 'AssetAssigned'"
    );
    scope.count(sql, [asset_id.into()]).await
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

pub async fn releases_of(scope: &impl TenantScope, employee_id: EmployeeId) -> Result<Vec<Release>> {
    let sql =
        released!("SELECT aggregate_id AS asset_id, action, at_utc, note FROM history", "ORDER BY at_utc, version");
    scope.query(sql, [employee_id.into()]).await
}

pub async fn forget_notes(unit: &Unit, employee_id: EmployeeId) -> Result<()> {
    unit.run(released!("UPDATE history SET note = NULL", "AND note IS NOT NULL"), [employee_id.into()]).await.map(drop)
}
