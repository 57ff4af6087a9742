//! The asset service's events.

use contracts::asset::{
    AssetAssigned, AssetLostOrDamaged, AssetRestored, AssetRetired, AssetReturned, CustodyListed,
    EquipmentOutstanding, EquipmentRecovered, ListedAsset, LossCondition,
};
use service_host::{Batch, Unit};
use shared_kernel::{Envelope, Event, Republished};
use unit_of_work::{Error, Result, TenantScope};
use uuid::Uuid;

use super::{
    model::{ClearancePosition, CustodyUpdate},
    queries,
};
use crate::employees::{
    model::{Employee, EmployeeId},
    rules::Change,
};

/// An event that may change who answers for an asset.
pub trait CustodyEvent: Event {
    /// Who answers for the asset afterwards.
    fn answerable(&self) -> Option<Uuid> {
        None
    }
}

impl CustodyEvent for AssetAssigned {
    fn answerable(&self) -> Option<Uuid> {
        Some(self.employee_id)
    }
}

impl CustodyEvent for AssetLostOrDamaged {
    fn answerable(&self) -> Option<Uuid> {
        if self.condition == LossCondition::Lost {
            self.employee_id
        } else {
            None
        }
    }
}

impl CustodyEvent for AssetReturned {}
impl CustodyEvent for AssetRestored {}
impl CustodyEvent for AssetRetired {}

pub async fn custody_changed<E: CustodyEvent>(batch: Batch<E>) -> Result<()> {
    let mut units = Vec::new();
    let mut updates = Vec::new();
    for (unit, envelope) in batch {
        units.push(unit);
        updates.push(CustodyUpdate {
            asset: ListedAsset {
                asset_id: envelope.aggregate_id,
                version: envelope.aggregate_version,
                employee_id: envelope.data.answerable(),
            },
            occurred_at: envelope.occurred_at_utc,
        });
    }

    // The units of a batch share one transaction, so any of them can save for all.
    queries::save_updates(&units[0], &updates).await
}

/// The event lists all that some people answer for, so whatever else they were said to hold is
/// forgotten.
pub async fn custody_listed(unit: Unit, envelope: Envelope<CustodyListed>) -> Result<()> {
    let occurred_at = envelope.occurred_at_utc;
    let CustodyListed {
        employee_ids,
        assets,
    } = envelope.data;

    let updates: Vec<CustodyUpdate> = assets
        .into_iter()
        .map(|asset| CustodyUpdate { asset, occurred_at })
        .collect();
    queries::save_updates(&unit, &updates).await?;
    queries::forget_custody_before(&unit, employee_ids, occurred_at).await
}

pub async fn equipment_recovered(unit: Unit, envelope: Envelope<EquipmentRecovered>) -> Result<()> {
    let event = &envelope.data;
    let id = EmployeeId::from_uuid(event.employee_id);
    let Some(mut employee) = unit.try_lock::<Employee>(id).await? else {
        // Only the removal of sample data and a rewind take an employee away.
        if unit.tenant().is_sample() || unit.has_lost(id).await? {
            return Ok(());
        }
        return Err(Error::NotFound("employee"));
    };

    if employee.has_left(event.employment, event.reinstatements) {
        let is_latest = queries::save_clearance_if_latest(&unit, id, position(&envelope)).await?;
        if is_latest {
            employee.apply(|employee| Ok(employee.clear()))?;
        }
    }
    unit.save(&mut employee).await
}

pub async fn equipment_outstanding(
    unit: Unit,
    envelope: Envelope<EquipmentOutstanding>,
) -> Result<()> {
    let event = &envelope.data;
    let id = EmployeeId::from_uuid(event.employee_id);
    let Some(mut leaver) = unit.try_lock::<Employee>(id).await? else {
        return Ok(());
    };
    if !leaver.has_left(event.employment, event.reinstatements) {
        return Ok(());
    }

    let is_latest = queries::save_clearance_if_latest(&unit, id, position(&envelope)).await?;
    if is_latest && leaver.equipment_cleared {
        leaver.apply(|leaver| Ok(leaver.withdraw_clearance()))?;
        leaver.note(Some("They still answer for equipment."));

        // After a rewind the order of events is not sure. The asset service answers a republished
        // state with the truth.
        if envelope.republished.is_some() {
            leaver.restate(Change::Updated, Some(Republished::Rewind))?;
        }
    }
    unit.save(&mut leaver).await
}

fn position<E>(envelope: &Envelope<E>) -> ClearancePosition {
    ClearancePosition {
        version: envelope.aggregate_version,
        occurred_at_utc: envelope.occurred_at_utc,
    }
}
