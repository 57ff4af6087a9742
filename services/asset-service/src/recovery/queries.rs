//! Finding the records that a recovery is about.

use contracts::asset::ListedAsset;
use sea_orm::{
    Condition, FromQueryResult,
    sea_query::{Expr, ExprTrait},
};
use unit_of_work::{Result, TenantScope, Tracked, Unit, tenant_sql};
use uuid::Uuid;

use crate::holders::model::{self as holder, Holder};

/// The bits of an id after its first six bytes.
const SUFFIX_MASK: u128 = u128::MAX >> 48;

/// Locks the holders whose id starts with the same six bytes as one of these.
///
/// A holder's events have an aggregate id that is derived from the holder's id and keeps those
/// bytes. So this finds a holder by either id, and perhaps some others.
pub async fn lock_holders_near(unit: &Unit, ids: &[Uuid]) -> Result<Vec<Tracked<Holder>>> {
    let mut is_near = Condition::any();
    for id in ids {
        let lowest = Uuid::from_u128(id.as_u128() & !SUFFIX_MASK);
        let highest = Uuid::from_u128(id.as_u128() | SUFFIX_MASK);
        is_near = is_near.add(Expr::col("id").between(lowest, highest));
    }

    let holders = unit.rows(holder::Entity).filter(is_near);
    unit.lock_all(holders).await
}

#[derive(FromQueryResult)]
struct AssetRow {
    asset_id: Uuid,
    version: i64,
    employee_id: Option<Uuid>,
}

/// The present custody of those of these aggregates that are assets and have lost an event. Nobody
/// answers for an asset that the restore took altogether.
pub async fn assets_with_lost_events(unit: &Unit, ids: &[Uuid]) -> Result<Vec<ListedAsset>> {
    let sql = tenant_sql!(
        "SELECT DISTINCT lost.aggregate_id AS asset_id,
                coalesce(assets.version, 0) AS version,
                coalesce(holder_id, lost_by_id) AS employee_id
         FROM outbox_lost_events_of($1) lost
         LEFT JOIN assets ON assets.id = lost.aggregate_id AND assets.tenant_id = $1
         WHERE lost.aggregate_id = ANY ($2)
           AND lost.event_type IN (
               'AssetAssigned', 'AssetReturned', 'AssetLostOrDamaged', 'AssetRestored',
               'AssetRetired'
           )"
    );
    let rows: Vec<AssetRow> = unit.query(sql, [ids.to_vec().into()]).await?;

    let assets = rows.into_iter().map(|row| ListedAsset {
        asset_id: row.asset_id,
        version: row.version,
        employee_id: row.employee_id,
    });
    Ok(assets.collect())
}
