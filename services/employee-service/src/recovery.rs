//! Making this service's present state win, after its database has gone back in time or an event
//! was discarded.

use contracts::employee::{
    EmployeeState, EmployeeTerminated, EmployeeTerminationScheduled, EmployeeUpdated,
    EmployeeVoided,
};
use sea_orm::sea_query::ExprTrait;
use serde::Deserialize;
use service_host::Recovery;
use shared_kernel::{Envelope, Event, Republished};
use unit_of_work::{Result, TenantScope, Unit, announce, any_of};
use uuid::Uuid;

use crate::{
    db::{Context, employee::Entity, held_hire},
    domain::{ApplicationId, Change, Employee, EmployeeId, HeldHire},
    erasing,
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

async fn restate(unit: &Unit, mut ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    let context = Context(unit);
    context.lock_org_chart().await?;
    let erased = unit.lost_erasures(&ids).await?;
    ids.retain(|id| !erased.contains(id));
    restate_held_hires(unit, &ids, reason).await?;
    let held_hires = context.lost_held_hires(&ids).await?;
    ids.retain(|id| !held_hires.contains(id));
    let mut employees = unit
        .lock_all::<Employee>(unit.rows(Entity).filter(any_of("id", ids.clone())))
        .await?;
    for employee in &mut employees {
        // They may have been given more since. The asset service clears them again if not.
        if employee.equipment_cleared && context.has_lost_a_return(employee.id).await? {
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

/// Each event of this service is the whole state of an employee or of a held hire, so the present
/// one makes it good.
async fn replace(unit: &Unit, discarded: Envelope) -> Result<()> {
    Context(unit).lock_org_chart().await?;
    answer_earlier_hire(unit, &discarded).await?;
    restate(unit, vec![discarded.aggregate_id], Republished::Operator)
        .await
        .map(drop)
}

/// The present state names only the last application, and the discarded event may have answered an
/// earlier one.
async fn answer_earlier_hire(unit: &Unit, discarded: &Envelope) -> Result<()> {
    let Some(mut employee) = unit
        .try_lock::<Employee>(EmployeeId::from_uuid(discarded.aggregate_id))
        .await?
    else {
        return Ok(());
    };
    let answered = EmployeeState::deserialize(&discarded.data)?
        .application_id
        .map(ApplicationId::from_uuid);
    if let Some(earlier) = answered.filter(|id| Some(*id) != employee.application_id) {
        employee.restate(Change::HireAnswered(earlier), Some(Republished::Operator))?;
    }
    unit.save(&mut employee).await
}

/// Each id is that of a held hire, or of the employee whom it is about.
async fn restate_held_hires(unit: &Unit, ids: &[Uuid], reason: Republished) -> Result<()> {
    let named = any_of("id", ids.to_vec()).or(any_of("employee_id", ids.to_vec()));
    let mut held_hires = unit
        .lock_all::<HeldHire>(unit.rows(held_hire::Entity).filter(named))
        .await?;
    for held in &mut held_hires {
        if let Some(news) = held.standing_news() {
            held.restate(news, Some(reason))?;
        }
    }
    unit.save_all(&mut held_hires).await
}

async fn void(unit: &Unit, mut ids: Vec<Uuid>) -> Result<Vec<Uuid>> {
    let context = Context(unit);
    context.lock_org_chart().await?;
    let returned = unit
        .rows(Entity)
        .filter(any_of("id", ids.clone()))
        .ids()
        .await?;
    ids.retain(|id| returned.iter().all(|employee| employee.uuid() != *id));
    let held_hires = context.lost_held_hires(&ids).await?;
    ids.retain(|id| !held_hires.contains(id));
    if context.has_dead_lettered_hire().await? {
        return Ok(ids);
    }
    let farewell = |id| {
        let state = EmployeeState::voided(id, unit.today());
        // A subscriber that does not know the second learns all that it needs from the first.
        (
            id,
            [
                announce(EmployeeUpdated(state.clone())),
                announce(EmployeeVoided(state)),
            ],
        )
    };
    unit.announce_lost(ids.into_iter().map(farewell).collect())
        .await
        .map(|()| Vec::new())
}
