//! Erasing an employee: their record, their plans, and whatever is kept beside them.

use chrono::TimeDelta;
use contracts::recruitment;
use shared_kernel::Republished;
use unit_of_work::{Error, Result, TenantScope, Tracked, Unit};
use uuid::Uuid;

use crate::{
    db::{Context, erased_keys, erasure::include_candidate, hires::hires_of},
    domain::{ApplicationId, Change, Employee, EmployeeId},
};

/// Recruitment's report may have been discarded, and nothing here would show that.
const REPORT_OVERDUE: TimeDelta = TimeDelta::minutes(1);

/// Asking again changes nothing, unless a new announcement may be needed to complete the proof.
pub async fn on_request(unit: &Unit, id: EmployeeId, reason: &str) -> Result<Tracked<Employee>> {
    Context(unit).lock_org_chart().await?;
    let known = unit.try_lock::<Employee>(id).await?;
    let reason = match &known {
        None if !unit.has_lost(id).await? => return Err(Error::NotFound("employee")),
        None if Context(unit).is_healing(id).await? => {
            let message = "cannot erase: a rewind took this employee, and may yet bring them back; wait until it is healed";
            return Err(Error::conflict("illegal_transition", message));
        }
        // In these two cases their names are not known here, so they could not be struck out of the
        // reason.
        None => "Erased on request, after being voided.".to_owned(),
        Some(employee) if employee.erased && is_stuck(unit, employee).await? => {
            "Announced again.".to_owned()
        }
        Some(employee) if employee.erased => return unit.lock(id).await,
        Some(employee) => {
            employee.require_erasable()?;
            if Context(unit)
                .lock_held_hires_of(id)
                .await?
                .iter()
                .any(|held| held.waiting_hire().is_ok())
            {
                let message = "cannot erase: a hire that may be theirs is held, with a name and an email; HR must settle it first";
                return Err(Error::conflict("hire_held", message));
            }
            unit.without_names(reason, id, Employee::NAMES).await?
        }
    };
    erase(unit, id, known, reason, None).await
}

/// For an erasure that a rewind took. No rule can refuse it. Needs the org chart's lock.
pub async fn again(unit: &Unit, id: EmployeeId) -> Result<()> {
    let reason = "Erased again, since a rewind had undone it.".to_owned();
    erase(
        unit,
        id,
        unit.try_lock(id).await?,
        reason,
        Some(Republished::Rewind),
    )
    .await
    .map(drop)
}

/// Only dead letters and held hires hold a candidate's data here. Any redacted event of theirs
/// calls for this, since it may be all that a rewound database hears of the erasure.
pub async fn candidate(unit: &Unit, id: Uuid, application_ids: &[Uuid]) -> Result<()> {
    for application_id in application_ids {
        if let Some(mut held) = Context(unit)
            .lock_held_hire(ApplicationId::from_uuid(*application_id))
            .await?
        {
            held.apply(|held| Ok(held.release()))?;
            unit.save(&mut held).await?;
            unit.forget([&*held]).await?;
        }
    }
    unit.redact(
        &[application_ids, &[id]].concat(),
        &recruitment::redaction(id),
    )
    .await
}

async fn is_stuck(unit: &Unit, employee: &Employee) -> Result<bool> {
    let Some(mut proof) = unit.proof(employee.id).await? else {
        return Ok(true);
    };
    let is_overdue = proof.is_complete() && unit.now() - employee.updated_at_utc > REPORT_OVERDUE;
    include_candidate(unit, employee, &mut proof).await?;
    Ok(proof.is_stuck() || (is_overdue && !proof.is_complete()))
}

/// Those whose hires led to an employee, oldest first. Voiding unlinks them in recruitment, so an
/// erasure must name them again, or their candidates would stay.
async fn applications_of(unit: &Unit, id: EmployeeId) -> Result<Vec<ApplicationId>> {
    let mut hires = hires_of(unit, id).await?;
    hires.sort_by_key(|hire| hire.changed_at_version);
    Ok(hires.into_iter().map(|hire| hire.application_id).collect())
}

async fn erase(
    unit: &Unit,
    id: EmployeeId,
    known: Option<Tracked<Employee>>,
    reason: String,
    republished: Option<Republished>,
) -> Result<Tracked<Employee>> {
    let context = Context(unit);
    let today = unit.today();
    let before = known.as_deref().cloned();
    let mut employee = match known {
        None => Tracked::create(Employee::tombstone(id, today))?,
        Some(mut employee) => {
            context.keep_department_months(id).await?;
            if !employee.erased {
                erased_keys::remember(unit, &employee).await?;
            }
            let mut applications = if employee.voided {
                applications_of(unit, id).await?
            } else {
                Vec::new()
            };
            let last_application = applications.pop().or(employee.application_id);
            let erase = |employee: &mut Employee| {
                employee.application_id = last_application;
                Ok(employee.erase(today))
            };
            // A subscriber that does not know `EmployeeErased` overwrites its copy with this one.
            if !employee.apply(erase)? {
                employee.restate(Change::Updated, None)?;
            }
            for application_id in applications {
                employee.restate(Change::HireAnswered(application_id), None)?;
            }
            employee
        }
    };
    employee.restate(Change::Erased, republished)?;
    employee.note(Some(reason));
    match &before {
        Some(before) => context.save_transition(&mut employee, before).await?,
        None => unit.save(&mut employee).await?,
    }

    let mut plans = context.lock_all_plans(id).await?;
    for plan in &mut plans {
        plan.apply(|plan| Ok(plan.erase()))?;
    }
    unit.save_all(&mut plans).await?;
    unit.forget(plans.iter().map(|plan| &**plan)).await?;
    unit.forget(
        context
            .lock_held_hires_of(id)
            .await?
            .iter()
            .map(|held| &**held),
    )
    .await?;
    context.forget_hire_changes(id).await?;
    unit.forget([&*employee]).await?;
    unit.forget_import_details().await?;
    unit.await_proof(id, employee.version - 1, vec![id.uuid()])
        .await?;
    unit.redact(&[id.uuid()], &employee.public_state().redaction())
        .await
        .map(|()| employee)
}
