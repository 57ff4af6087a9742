//! The functions that the host calls to heal a rewind or to replace a discarded event.

use contracts::employee::{
    EmployeeState, EmployeeTerminated, EmployeeTerminationScheduled, EmployeeUpdated,
    EmployeeVoided,
};
use serde::Deserialize;
use service_host::Recovery;
use shared_kernel::{Envelope, Event, Republished};
use unit_of_work::{Result, TenantScope, Unit, announce};
use uuid::Uuid;

use super::queries;
use crate::{
    employees::{
        model::{ApplicationId, Employee, EmployeeId},
        queries::{lost_events, org_chart},
        rules::Change,
    },
    erasure::erasing,
};

pub fn recovery() -> Recovery {
    Recovery::of("employees", |unit, ids, reason| {
        Box::pin(restate(unit, ids, reason))
    })
    .voiding(|unit, ids| Box::pin(void(unit, ids)))
    .replacing(|unit, discarded| Box::pin(replace(unit, discarded)))
    .terminations(&[EmployeeTerminated::NAME, EmployeeTerminationScheduled::NAME])
    .offering_republish()
}

/// Announces these aggregates as they are now, and returns the employees that have no row.
async fn restate(unit: &Unit, mut ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    org_chart::lock(unit).await?;

    // Announcing someone whose erasure was lost would spread their data again.
    let erased = unit.lost_erasures(&ids).await?;
    ids.retain(|id| !erased.contains(id));

    restate_held_hires(unit, &ids, reason).await?;
    let held_hires = queries::lost_held_hires(unit, &ids).await?;
    ids.retain(|id| !held_hires.contains(id));

    let mut employees = queries::lock_employees(unit, &ids).await?;
    for employee in &mut employees {
        // Someone who came back may have been given more since. If not, the asset service clears
        // them again.
        if employee.equipment_cleared && lost_events::has_lost_a_return(unit, employee.id).await? {
            employee.apply(|employee| Ok(employee.withdraw_clearance()))?;
        }
        employee.restate(Change::Updated, Some(reason))?;
        ids.retain(|id| *id != employee.id.uuid());
    }
    unit.save_all(&mut employees).await?;

    for id in erased {
        erasing::again(unit, EmployeeId::from_uuid(id)).await?;
    }
    Ok(ids)
}

async fn restate_held_hires(unit: &Unit, ids: &[Uuid], reason: Republished) -> Result<()> {
    let mut held_hires = queries::lock_held_hires(unit, ids).await?;
    for held in &mut held_hires {
        if let Some(change) = held.change_to_restate() {
            held.restate(change, Some(reason))?;
        }
    }
    unit.save_all(&mut held_hires).await
}

/// Announces that the employees whom a rewind took do not exist, and returns those who must wait.
async fn void(unit: &Unit, mut ids: Vec<Uuid>) -> Result<Vec<Uuid>> {
    org_chart::lock(unit).await?;

    let came_back = queries::stored_employees(unit, &ids).await?;
    ids.retain(|id| !came_back.contains(&EmployeeId::from_uuid(*id)));
    let held_hires = queries::lost_held_hires(unit, &ids).await?;
    ids.retain(|id| !held_hires.contains(id));

    // Such a hire may yet bring any of them back.
    if queries::has_dead_lettered_hire(unit).await? {
        return Ok(ids);
    }

    let mut announcements = Vec::new();
    for id in ids {
        // A subscriber that does not know the second event learns all that it needs from the first.
        let state = EmployeeState::voided(id, unit.today());
        let updated = announce(EmployeeUpdated(state.clone()));
        let voided = announce(EmployeeVoided(state));
        announcements.push((id, [updated, voided]));
    }
    unit.announce_lost(announcements).await?;
    Ok(Vec::new())
}

/// Each event of this service is the whole state of an employee or of a held hire, so the present
/// state can stand in for a discarded one.
async fn replace(unit: &Unit, discarded: Envelope) -> Result<()> {
    org_chart::lock(unit).await?;
    answer_earlier_hire(unit, &discarded).await?;
    restate(unit, vec![discarded.aggregate_id], Republished::Operator).await?;
    Ok(())
}

/// The present state names only the last application, and the discarded event may have answered an
/// earlier one.
async fn answer_earlier_hire(unit: &Unit, discarded: &Envelope) -> Result<()> {
    let id = EmployeeId::from_uuid(discarded.aggregate_id);
    let Some(mut employee) = unit.try_lock::<Employee>(id).await? else {
        return Ok(());
    };

    let discarded_state = EmployeeState::deserialize(&discarded.data)?;
    if let Some(answered) = discarded_state.application_id.map(ApplicationId::from_uuid)
        && Some(answered) != employee.application_id
    {
        employee.restate(Change::HireAnswered(answered), Some(Republished::Operator))?;
    }
    unit.save(&mut employee).await
}
