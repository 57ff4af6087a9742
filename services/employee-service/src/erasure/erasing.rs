//! Erasing an employee with whatever is kept beside them, and erasing a candidate.

use chrono::TimeDelta;
use contracts::recruitment;
use shared_kernel::Republished;
use unit_of_work::{Error, Result, TenantScope, Tracked, Unit};
use uuid::Uuid;

use super::{queries, rules::NAMING_FIELDS};
use crate::{
    employees::{
        model::{ApplicationId, Employee, EmployeeId},
        queries::{lost_events, org_chart},
        rules::Change,
    },
    hires,
    lifecycle::transitions,
    plans,
};

/// Recruitment's report may have been discarded, and nothing here would show that. So one that is
/// this late counts as lost.
const REPORT_TIMEOUT: TimeDelta = TimeDelta::minutes(1);

/// Erases an employee. Asking again changes nothing, unless a new announcement may be needed to
/// complete the proof.
pub async fn on_request(unit: &Unit, id: EmployeeId, reason: &str) -> Result<Tracked<Employee>> {
    org_chart::lock(unit).await?;
    let stored = unit.try_lock::<Employee>(id).await?;

    // The caller's reason is kept only where the person's names are known, and can be struck out.
    let note = match &stored {
        None => {
            require_voided_by_rewind(unit, id).await?;
            "Erased on request, after being voided.".to_owned()
        }
        Some(employee) if employee.erased => {
            if !is_proof_stuck(unit, employee).await? {
                return unit.lock(id).await;
            }
            "Announced again.".to_owned()
        }
        Some(employee) => {
            employee.require_erasable()?;
            require_no_held_hire(unit, id).await?;
            unit.without_names(reason, id, NAMING_FIELDS).await?
        }
    };
    erase(unit, id, stored, note, None).await
}

/// Repeats an erasure that a rewind took. No rule can refuse it. It needs the org chart's lock.
pub async fn again(unit: &Unit, id: EmployeeId) -> Result<()> {
    let stored = unit.try_lock(id).await?;
    let note = "Erased again, since a rewind had undone it.".to_owned();
    erase(unit, id, stored, note, Some(Republished::Rewind)).await?;
    Ok(())
}

/// Erases a candidate's data, which only dead letters and held hires have here. Any redacted event
/// of theirs calls for this, since it may be all that a rewound database hears of the erasure.
pub async fn candidate(unit: &Unit, id: Uuid, application_ids: &[Uuid]) -> Result<()> {
    for &application_id in application_ids {
        let application_id = ApplicationId::from_uuid(application_id);
        if let Some(mut held) = hires::queries::lock_held(unit, application_id).await? {
            held.apply(|held| Ok(held.release()))?;
            unit.save(&mut held).await?;
            unit.forget([&*held]).await?;
        }
    }

    let aggregates = [application_ids, &[id]].concat();
    unit.redact(&aggregates, &recruitment::redaction(id)).await
}

/// Someone with no row can be erased only if a rewind took them, and they are not coming back.
async fn require_voided_by_rewind(unit: &Unit, id: EmployeeId) -> Result<()> {
    if !unit.has_lost(id).await? {
        return Err(Error::NotFound("employee"));
    }
    if lost_events::is_healing(unit, id).await? {
        let message = "cannot erase: a rewind took this employee, and may yet bring them back; \
                       wait until it is healed";
        return Err(Error::conflict("illegal_transition", message));
    }
    Ok(())
}

async fn require_no_held_hire(unit: &Unit, id: EmployeeId) -> Result<()> {
    let held_hires = hires::queries::lock_held_of(unit, id).await?;
    if held_hires.iter().any(|held| held.is_waiting()) {
        let message = "cannot erase: a hire that may be theirs is held, with a name and an email; \
                       HR must settle it first";
        return Err(Error::conflict("hire_held", message));
    }
    Ok(())
}

async fn is_proof_stuck(unit: &Unit, employee: &Employee) -> Result<bool> {
    let Some(mut proof) = unit.proof(employee.id).await? else {
        return Ok(true);
    };

    let is_report_due =
        proof.is_complete() && unit.now() - employee.updated_at_utc > REPORT_TIMEOUT;
    queries::proof::include_candidate(unit, employee, &mut proof).await?;
    Ok(proof.is_stuck() || (is_report_due && !proof.is_complete()))
}

async fn erase(
    unit: &Unit,
    id: EmployeeId,
    stored: Option<Tracked<Employee>>,
    note: String,
    republished: Option<Republished>,
) -> Result<Tracked<Employee>> {
    let before = stored.as_deref().cloned();
    let mut employee = match stored {
        Some(stored) => erase_stored(unit, stored).await?,
        None => Tracked::create(Employee::tombstone(id, unit.today()))?,
    };
    employee.restate(Change::Erased, republished)?;
    employee.note(Some(note));
    match &before {
        Some(before) => transitions::save(unit, &mut employee, before).await?,
        None => unit.save(&mut employee).await?,
    }

    erase_plans_and_hires(unit, id).await?;
    unit.forget([&*employee]).await?;
    unit.forget_import_details().await?;

    unit.await_proof(id, employee.version - 1, vec![id.uuid()])
        .await?;
    let redaction = employee.public_state().redaction();
    unit.redact(&[id.uuid()], &redaction).await?;
    Ok(employee)
}

/// Keeps the digests, and then clears the record. The caller saves it.
async fn erase_stored(unit: &Unit, mut employee: Tracked<Employee>) -> Result<Tracked<Employee>> {
    queries::departments::remember(unit, employee.id).await?;
    if !employee.erased {
        queries::keys::remember(unit, &employee).await?;
    }

    // Voiding unlinks a person's applications in recruitment, so the erasure must name each of
    // them again, or their candidates would stay.
    let mut applications = Vec::new();
    if employee.voided {
        applications = applications_of(unit, employee.id).await?;
    }
    let last_application = applications.pop().or(employee.application_id);

    // A subscriber that does not know `EmployeeErased` overwrites its copy with this update.
    let has_changed = employee.apply(|employee| {
        employee.application_id = last_application;
        Ok(employee.erase(unit.today()))
    })?;
    if !has_changed {
        employee.restate(Change::Updated, None)?;
    }

    for application_id in applications {
        employee.restate(Change::HireAnswered(application_id), None)?;
    }
    Ok(employee)
}

/// The applications whose hires led to an employee, oldest first.
async fn applications_of(unit: &Unit, id: EmployeeId) -> Result<Vec<ApplicationId>> {
    let mut records = hires::queries::records_of(unit, id).await?;
    records.sort_by_key(|hire| hire.changed_at_version);
    Ok(records.iter().map(|hire| hire.application_id).collect())
}

async fn erase_plans_and_hires(unit: &Unit, id: EmployeeId) -> Result<()> {
    let mut plans = plans::queries::lock_all(unit, id).await?;
    for plan in &mut plans {
        plan.apply(|plan| Ok(plan.erase()))?;
    }
    unit.save_all(&mut plans).await?;
    unit.forget(plans.iter().map(|plan| &**plan)).await?;

    let held_hires = hires::queries::lock_held_of(unit, id).await?;
    unit.forget(held_hires.iter().map(|held| &**held)).await?;
    hires::queries::forget_changes(unit, id).await
}
