//! Incoming events.

use contracts::{
    asset::{EquipmentOutstanding, EquipmentRecovered},
    recruitment::{CandidateErased, ErasureReported},
};
use service_host::{Handlers, Unit};
use shared_kernel::{Envelope, Republished};
use unit_of_work::{Error, Result, TenantScope};

use crate::{
    custody,
    db::Context,
    domain::{Change, ClearanceNews, Employee, EmployeeId},
    erasing,
    hiring::{candidate_hired, hire_rescinded},
    recovery::recovery,
};

pub fn register(handlers: Handlers) -> Handlers {
    let hires = custody::register(handlers)
        .on(candidate_hired)
        .on(hire_rescinded);
    let erasures = hires.on(candidate_erased).on(erasure_reported);
    erasures
        .on(equipment_recovered)
        .on(equipment_outstanding)
        .recovering(recovery())
        .cleaning::<Employee>()
}

fn news<E>(envelope: &Envelope<E>) -> ClearanceNews {
    ClearanceNews {
        version: envelope.aggregate_version,
        occurred_at_utc: envelope.occurred_at_utc,
    }
}

async fn equipment_recovered(unit: Unit, envelope: Envelope<EquipmentRecovered>) -> Result<()> {
    let id = EmployeeId::from_uuid(envelope.data.employee_id);
    let event = &envelope.data;
    let Some(mut employee) = unit.try_lock::<Employee>(id).await? else {
        let is_gone = unit.tenant().is_sample() || unit.has_lost(id).await?;
        return if is_gone {
            Ok(())
        } else {
            Err(Error::NotFound("employee"))
        };
    };
    if employee.has_left(event.employment, event.reinstatements)
        && Context(&unit).is_latest(id, news(&envelope)).await?
    {
        employee.apply(|employee| Ok(employee.clear()))?;
    }
    unit.save(&mut employee).await
}

async fn equipment_outstanding(unit: Unit, envelope: Envelope<EquipmentOutstanding>) -> Result<()> {
    let id = EmployeeId::from_uuid(envelope.data.employee_id);
    let event = &envelope.data;
    let leaver = unit.try_lock::<Employee>(id).await?;
    let Some(mut leaver) =
        leaver.filter(|leaver| leaver.has_left(event.employment, event.reinstatements))
    else {
        return Ok(());
    };
    if Context(&unit).is_latest(id, news(&envelope)).await?
        && leaver.apply(|leaver| Ok(leaver.withdraw_clearance()))?
    {
        leaver.note(Some("They still answer for equipment."));
        // After a rewind the order of news is not sure. The asset service answers a republished
        // state with the truth.
        if envelope.republished.is_some() {
            leaver.restate(Change::Updated, Some(Republished::Rewind))?;
        }
    }
    unit.save(&mut leaver).await
}

/// An employee whom they became is erased by a request of their own.
async fn candidate_erased(unit: Unit, envelope: Envelope<CandidateErased>) -> Result<()> {
    erasing::candidate(
        &unit,
        envelope.data.candidate_id,
        &envelope.data.application_ids,
    )
    .await
}

async fn erasure_reported(unit: Unit, envelope: Envelope<ErasureReported>) -> Result<()> {
    Context(&unit).keep_erasure_report(&envelope).await
}
