//! The tables `held_assets` and `clearance_news`.

use chrono::{DateTime, Utc};
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use uuid::Uuid;

use super::model::{ClearancePosition, CustodyUpdate};
use crate::employees::model::EmployeeId;

/// Stores each update that is not stale.
pub async fn save_updates(unit: &Unit, updates: &[CustodyUpdate]) -> Result<()> {
    let sql = tenant_sql!(
        "INSERT INTO held_assets AS known
             (asset_id, tenant_id, employee_id, version, occurred_at_utc)
         SELECT DISTINCT ON (asset_id) asset_id, $1, nullif(employee_id, $6), version, occurred_at
         FROM unnest($2::uuid[], $3::uuid[], $4::bigint[], $5::timestamptz[])
             AS updates (asset_id, employee_id, version, occurred_at)
         ORDER BY asset_id, version DESC
         ON CONFLICT (asset_id, tenant_id) DO UPDATE
         SET employee_id = excluded.employee_id,
             version = excluded.version,
             occurred_at_utc = excluded.occurred_at_utc
         WHERE known.version < excluded.version
            OR known.occurred_at_utc < excluded.occurred_at_utc"
    );

    // An array parameter cannot hold a null, so the nil id stands for nobody.
    let nobody = Uuid::nil();
    let assets = || updates.iter().map(|update| &update.asset);
    let asset_ids: Vec<_> = assets().map(|asset| asset.asset_id).collect();
    let employee_ids: Vec<_> = assets()
        .map(|asset| asset.employee_id.unwrap_or(nobody))
        .collect();
    let versions: Vec<_> = assets().map(|asset| asset.version).collect();
    let times: Vec<_> = updates.iter().map(|update| update.occurred_at).collect();

    let values = [
        asset_ids.into(),
        employee_ids.into(),
        versions.into(),
        times.into(),
        nobody.into(),
    ];
    unit.run(sql, values).await?;
    Ok(())
}

/// Forgets what these people were said to answer for before an instant.
pub async fn forget_custody_before(
    unit: &Unit,
    employee_ids: Vec<Uuid>,
    instant: DateTime<Utc>,
) -> Result<()> {
    let sql = tenant_sql!(
        "UPDATE held_assets
         SET employee_id = NULL, occurred_at_utc = $3
         WHERE tenant_id = $1 AND employee_id = ANY ($2) AND occurred_at_utc < $3"
    );
    unit.run(sql, [employee_ids.into(), instant.into()]).await?;
    Ok(())
}

pub async fn count_assets_of(unit: &Unit, employee_id: EmployeeId) -> Result<u64> {
    let sql = tenant_sql!(
        "SELECT count(*)
         FROM held_assets
         WHERE tenant_id = $1 AND employee_id = $2"
    );
    unit.count(sql, [employee_id.into()]).await
}

/// Stores it unless a newer one has come first, and returns whether it did. Call it with the
/// employee locked.
pub async fn save_clearance_if_latest(
    unit: &Unit,
    employee_id: EmployeeId,
    news: ClearancePosition,
) -> Result<bool> {
    let read = tenant_sql!(
        "SELECT *
         FROM clearance_news
         WHERE tenant_id = $1 AND employee_id = $2"
    );
    let stored: Option<ClearancePosition> = unit.query(read, [employee_id.into()]).await?.pop();
    if stored.is_some_and(|stored| stored.overtakes(news)) {
        return Ok(false);
    }

    let write = tenant_sql!(
        "INSERT INTO clearance_news
         VALUES ($2, $1, $3, $4)
         ON CONFLICT (employee_id) DO UPDATE
         SET version = $3, occurred_at_utc = $4"
    );
    let values = [
        employee_id.into(),
        news.version.into(),
        news.occurred_at_utc.into(),
    ];
    unit.run(write, values).await?;
    Ok(true)
}
