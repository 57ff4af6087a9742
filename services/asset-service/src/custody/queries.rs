//! Reading custodies from the assets' history, and correcting them there.

use std::collections::HashMap;

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, DbBackend, FromQueryResult, Statement};
use unit_of_work::{Result, Tenant, TenantScope, Tracked, Unit, any_of, tenant_sql};

use super::model::{CustodyEntries, Period, Release};
use crate::{
    holders::model::EmployeeId,
    inventory::model::{self as asset, Asset, AssetId},
    requests::model::{self as request, AssetRequest},
};

/// The newest custodies of each asset, newest first. A check-out that was a mistake is left out.
async fn newest(
    scope: &impl TenantScope,
    asset_ids: Vec<AssetId>,
    limit: Option<i64>,
) -> Result<Vec<CustodyEntries>> {
    let sql = tenant_sql!(
        "SELECT asset.id AS asset_id, custody.*
         FROM unnest($2::uuid[]) asset (id), LATERAL (
             SELECT (began.changes -> 'holderId' ->> 'to')::uuid AS employee_id,
                    began.version AS began_version,
                    began.at_utc AS began_at,
                    began.effective_on AS began_on,
                    began.user_id AS began_by,
                    ended.version AS ended_version,
                    ended.at_utc AS ended_at,
                    ended.effective_on AS ended_on,
                    ended.user_id AS ended_by,
                    replace(
                        replace(ended.changes -> 'status' ->> 'to', 'Available', 'Returned'),
                        'Retired', 'Kept'
                    ) AS outcome,
                    ended.note
             FROM history began
             LEFT JOIN LATERAL (
                 SELECT *
                 FROM history
                 WHERE aggregate_id = began.aggregate_id
                   AND version > began.version
                   AND action IN ('AssetReturned', 'AssetLostOrDamaged', 'AssetRetired')
                 ORDER BY version
                 LIMIT 1
             ) ended ON true
             WHERE began.tenant_id = $1
               AND began.aggregate_id = asset.id
               AND began.action = 'AssetAssigned'
               AND ended.changes -> 'mistake' IS NULL
             ORDER BY began.version DESC
             LIMIT $3
         ) custody"
    );
    scope.query(sql, [asset_ids.into(), limit.into()]).await
}

/// An asset's custodies, oldest first.
pub async fn all_of(scope: &impl TenantScope, asset_id: AssetId) -> Result<Vec<CustodyEntries>> {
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

/// The days of an asset's latest custody.
pub async fn latest_period(unit: &Unit, asset_id: AssetId) -> Result<Option<Period>> {
    let latest = latest_of(unit, asset_id).await?;
    Ok(latest.map(|custody| custody.period(|instant| unit.date_at(instant))))
}

/// The days of the latest custody of each of these assets that has had one.
pub async fn latest_periods(
    scope: &impl TenantScope,
    asset_ids: Vec<AssetId>,
    date_at: impl Fn(DateTime<Utc>) -> NaiveDate,
) -> Result<HashMap<AssetId, Period>> {
    let custodies = newest(scope, asset_ids, Some(1)).await?;
    Ok(custodies
        .into_iter()
        .map(|custody| (custody.asset_id, custody.period(&date_at)))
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
        "UPDATE history
         SET effective_on = $4
         WHERE tenant_id = $1 AND aggregate_id = $2 AND version = $3"
    );
    let values = [asset_id.into(), version.into(), day.into()];
    unit.run(sql, values).await?;
    Ok(())
}

/// Locks the request that was fulfilled when this custody began.
pub async fn lock_request_fulfilled_by(
    unit: &Unit,
    custody: &CustodyEntries,
) -> Result<Option<Tracked<AssetRequest>>> {
    let fulfilled = unit
        .rows(request::Entity)
        .filter(request::EMPLOYEE.is(custody.employee_id))
        .filter(request::Column::AssetId.eq(custody.asset_id))
        // They may have had the same asset before, for another request.
        .filter(request::Column::UpdatedAtUtc.gte(custody.began_at));
    Ok(unit.lock_all(fulfilled).await?.pop())
}

/// Puts the condition for the releases of the employee `$2` between two parts of a statement. The
/// condition must stay that of the index `ix_history_released`.
macro_rules! where_released {
    ($before:literal, $after:literal) => {
        tenant_sql!(concat!(
            $before,
            " WHERE action IN
                    ('AssetReturned', 'AssetLostOrDamaged', 'AssetRestored', 'AssetRetired')
                AND tenant_id = $1
                AND coalesce(changes -> 'holderId' ->> 'from', changes -> 'lostById' ->> 'from')
                    = $2::uuid::text ",
            $after
        ))
    };
}

/// Oldest first.
pub async fn releases_of(
    scope: &impl TenantScope,
    employee_id: EmployeeId,
) -> Result<Vec<Release>> {
    let sql = where_released!(
        "SELECT aggregate_id AS asset_id, action, at_utc, note
         FROM history",
        "ORDER BY at_utc, version"
    );
    scope.query(sql, [employee_id.into()]).await
}

/// Deletes what was noted at someone's releases, for their erasure.
pub async fn erase_release_notes(unit: &Unit, employee_id: EmployeeId) -> Result<()> {
    let sql = where_released!(
        "UPDATE history
         SET note = NULL",
        "AND note IS NOT NULL"
    );
    unit.run(sql, [employee_id.into()]).await?;
    Ok(())
}

/// The assets that someone holds, and those of their `releases`.
pub async fn assets_ever_held_by(
    scope: &impl TenantScope,
    employee_id: EmployeeId,
    releases: &[Release],
) -> Result<Vec<Asset>> {
    let released_ids = releases.iter().map(|release| release.asset_id);
    let is_theirs = Condition::any()
        .add(asset::HOLDER.is(employee_id))
        .add(any_of("id", released_ids));
    scope.rows(asset::Entity).filter(is_theirs).all().await
}

#[derive(FromQueryResult)]
struct UnlistedHolder {
    id: EmployeeId,
    tenant_id: i64,
}

/// Any tenant that has a row in `unlisted_holders`.
pub async fn tenant_with_unlisted_holders(db: &impl ConnectionTrait) -> Result<Option<Tenant>> {
    let sql = "SELECT *
               FROM unlisted_holders
               LIMIT 1";
    let statement = Statement::from_string(DbBackend::Postgres, sql);
    let first = UnlistedHolder::find_by_statement(statement).one(db).await?;
    Ok(first.map(|holder| Tenant(holder.tenant_id)))
}

/// Takes a batch of the tenant's rows out of `unlisted_holders`.
pub async fn take_unlisted_holders(unit: &Unit) -> Result<Vec<EmployeeId>> {
    let sql = tenant_sql!(
        "DELETE FROM unlisted_holders
         WHERE id IN (
             SELECT id
             FROM unlisted_holders
             WHERE tenant_id = $1
             LIMIT 256
         )
         RETURNING *"
    );
    let taken: Vec<UnlistedHolder> = unit.query(sql, []).await?;
    Ok(taken.into_iter().map(|holder| holder.id).collect())
}
