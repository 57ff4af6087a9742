//! Correcting what was said of leavers and of custody in a past that this database has lost, or in
//! a discarded event.

use contracts::asset::{
    AssetAssigned, AssetLostOrDamaged, AssetRestored, AssetRetired, AssetReturned, CustodyListed,
    EquipmentOutstanding, EquipmentRecovered, ListedAsset,
};
use sea_orm::{
    Condition, FromQueryResult,
    sea_query::{Expr, ExprTrait},
};
use service_host::Recovery;
use shared_kernel::{Envelope, Event, Republished};
use unit_of_work::{Aggregate, Result, TenantScope, Unit, any_of, tenant_sql};
use uuid::Uuid;

use crate::{
    custody_lists,
    db::{Context, asset, holder::Entity},
    domain::{EmployeeId, Holder, HolderChange},
};

pub fn recovery() -> Recovery {
    Recovery::of("holders", |unit, ids, reason| {
        Box::pin(restate(unit, ids, reason))
    })
    .replacing(|unit, discarded| Box::pin(replace(unit, discarded)))
}

/// The other events tell of what no service keeps, so no present state stands for them.
async fn replace(unit: &Unit, discarded: Envelope) -> Result<()> {
    let context = Context::exclusive(unit).await?;
    match discarded.event_type.as_str() {
        AssetAssigned::NAME
        | AssetReturned::NAME
        | AssetLostOrDamaged::NAME
        | AssetRestored::NAME
        | AssetRetired::NAME => list_custody(unit, Vec::new(), vec![discarded.aggregate_id]).await,
        CustodyListed::NAME => {
            let list: CustodyListed = serde_json::from_value(discarded.data)?;
            list_custody(
                unit,
                list.employee_ids,
                list.assets.iter().map(|asset| asset.asset_id).collect(),
            )
            .await
        }
        EquipmentRecovered::NAME | EquipmentOutstanding::NAME => {
            let id = EmployeeId::from_uuid(serde_json::from_value(
                discarded.data["employeeId"].clone(),
            )?);
            let leaver = unit
                .try_lock::<Holder>(id)
                .await?
                .filter(|holder| holder.is_terminated);
            let Some(mut leaver) = leaver else {
                return Ok(());
            };
            context.settle(&mut leaver).await?;
            let news = if leaver.awaits_recovery() {
                HolderChange::StillOwes
            } else {
                HolderChange::Recovered
            };
            leaver.restate(news, Some(Republished::Operator))?;
            unit.save(&mut leaver).await
        }
        _ => Ok(()),
    }
}

async fn list_custody(unit: &Unit, people: Vec<Uuid>, assets: Vec<Uuid>) -> Result<()> {
    let people = people.into_iter().map(EmployeeId::from_uuid).collect();
    let assets = unit
        .rows(asset::Entity)
        .filter(any_of("id", assets))
        .all()
        .await?;
    custody_lists::announce(
        unit,
        people,
        assets.iter().map(custody_lists::listed).collect(),
        Some(Republished::Operator),
    )
    .await
}

/// Each id is an asset's, a holder's own, or that of a holder's events. The last two start with the
/// same six bytes.
async fn restate(unit: &Unit, ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    const REST: u128 = u128::MAX >> 48;
    let context = Context::exclusive(unit).await?;
    let alike = |id: &Uuid| {
        Expr::col("id").between(
            Uuid::from_u128(id.as_u128() & !REST),
            Uuid::from_u128(id.as_u128() | REST),
        )
    };
    let near = unit
        .rows(Entity)
        .filter(ids.iter().map(alike).fold(Condition::any(), Condition::add));
    let mut holders = unit.lock_all::<Holder>(near).await?;
    let named = holders
        .iter()
        .map(|holder| holder.id)
        .filter(|id| ids.contains(&id.uuid()))
        .collect();
    custody_lists::announce(unit, named, lost_custody(unit, &ids).await?, Some(reason)).await?;
    for holder in &mut holders {
        if holder.awaits_recovery()
            && (ids.contains(&holder.id.uuid()) || ids.contains(&holder.aggregate_id()))
        {
            context.settle(holder).await?;
            if holder.awaits_recovery() {
                holder.restate(HolderChange::StillOwes, Some(reason))?;
                unit.save(holder).await?;
            }
        }
    }
    Ok(Vec::new())
}

/// Those of these aggregates that are assets and have lost an event, as they are now. Nobody
/// answers for one that is gone.
async fn lost_custody(unit: &Unit, ids: &[Uuid]) -> Result<Vec<ListedAsset>> {
    #[derive(FromQueryResult)]
    struct Lost {
        asset_id: Uuid,
        version: i64,
        employee_id: Option<Uuid>,
    }
    let sql = tenant_sql!(
        "SELECT DISTINCT aggregate_id AS asset_id, coalesce(assets.version, 0) AS version, coalesce(holder_id, lost_by_id) AS employee_id
         FROM outbox_lost_events lost LEFT JOIN assets ON assets.id = aggregate_id AND assets.tenant_id = $1
         WHERE lost.tenant_id = $1 AND aggregate_id = ANY ($2)
           AND event_type IN ('AssetAssigned', 'AssetReturned', 'AssetLostOrDamaged', 'AssetRestored', 'AssetRetired')"
    );
    let lost: Vec<Lost> = unit.query(sql, [ids.to_vec().into()]).await?;
    Ok(lost
        .into_iter()
        .map(
            |Lost {
                 asset_id,
                 version,
                 employee_id,
             }| ListedAsset {
                asset_id,
                version,
                employee_id,
            },
        )
        .collect())
}
