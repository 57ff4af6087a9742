//! What the host calls after a restore, and for a discarded event.

use contracts::asset::{
    AssetAssigned, AssetLostOrDamaged, AssetRestored, AssetRetired, AssetReturned, CustodyListed,
    EquipmentOutstanding, EquipmentRecovered,
};
use service_host::Recovery;
use shared_kernel::{Envelope, Event, Republished};
use unit_of_work::{Aggregate, Result, Unit};
use uuid::Uuid;

use super::queries;
use crate::{
    custody::{clearance, lists},
    holders::{
        model::{EmployeeId, Holder},
        rules::HolderChange,
    },
    inventory::queries::{locks::lock_inventory_exclusively, search},
};

pub fn recovery() -> Recovery {
    Recovery::of("holders", |unit, ids, reason| {
        Box::pin(restate(unit, ids, reason))
    })
    .replacing(|unit, discarded| Box::pin(replace(unit, discarded)))
}

/// Announces the present state of these aggregates. Each id is an asset's, a holder's own, or that
/// of a holder's events.
async fn restate(unit: &Unit, ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    lock_inventory_exclusively(unit).await?;
    let mut holders = queries::lock_holders_near(unit, &ids).await?;

    let named_people = holders
        .iter()
        .map(|holder| holder.id)
        .filter(|id| ids.contains(&id.uuid()))
        .collect();
    let assets = queries::assets_with_lost_events(unit, &ids).await?;
    lists::announce(unit, named_people, assets, Some(reason)).await?;

    for holder in &mut holders {
        let is_named = ids.contains(&holder.id.uuid()) || ids.contains(&holder.aggregate_id());
        if !is_named || !holder.awaits_recovery() {
            continue;
        }

        clearance::settle(unit, holder).await?;
        if holder.awaits_recovery() {
            holder.restate(HolderChange::StillOwes, Some(reason))?;
            unit.save(holder).await?;
        }
    }
    Ok(Vec::new())
}

/// Announces the present state in the place of a discarded event.
async fn replace(unit: &Unit, discarded: Envelope) -> Result<()> {
    lock_inventory_exclusively(unit).await?;
    match discarded.event_type.as_str() {
        AssetAssigned::NAME
        | AssetReturned::NAME
        | AssetLostOrDamaged::NAME
        | AssetRestored::NAME
        | AssetRetired::NAME => list_custody(unit, Vec::new(), vec![discarded.aggregate_id]).await,
        CustodyListed::NAME => {
            let list: CustodyListed = serde_json::from_value(discarded.data)?;
            let asset_ids = list.assets.iter().map(|asset| asset.asset_id).collect();
            list_custody(unit, list.employee_ids, asset_ids).await
        }
        EquipmentRecovered::NAME | EquipmentOutstanding::NAME => {
            let employee_id = serde_json::from_value(discarded.data["employeeId"].clone())?;
            restate_clearance(unit, employee_id).await
        }
        // No service keeps what the other events tell, so nothing needs correcting.
        _ => Ok(()),
    }
}

async fn list_custody(unit: &Unit, employee_ids: Vec<Uuid>, asset_ids: Vec<Uuid>) -> Result<()> {
    let people = employee_ids
        .into_iter()
        .map(EmployeeId::from_uuid)
        .collect();
    let assets = search::by_ids(unit, asset_ids).await?;
    let listed = assets.iter().map(lists::listed).collect();
    lists::announce(unit, people, listed, Some(Republished::Operator)).await
}

async fn restate_clearance(unit: &Unit, id: EmployeeId) -> Result<()> {
    let Some(mut holder) = unit.try_lock::<Holder>(id).await? else {
        return Ok(());
    };
    if !holder.is_terminated {
        return Ok(());
    }

    clearance::settle(unit, &mut holder).await?;
    let change = if holder.awaits_recovery() {
        HolderChange::StillOwes
    } else {
        HolderChange::Recovered
    };
    holder.restate(change, Some(Republished::Operator))?;
    unit.save(&mut holder).await
}
