//! A hire that recruitment takes back.

use chrono::{DateTime, Utc};
use contracts::recruitment::HireRescinded;
use service_host::Unit;
use shared_kernel::Envelope;
use unit_of_work::{Result, TenantScope};

use crate::{
    db::{Context, hires::hires_of},
    domain::{ApplicationId, Details, Employee, EmployeeId, HireRecord, Rescission},
    erasing,
};

/// It is recorded even with no hire, so that a hire which arrives after it does nothing.
pub async fn hire_rescinded(unit: Unit, envelope: Envelope<HireRescinded>) -> Result<()> {
    let context = Context(&unit);
    let decided_at = envelope
        .data
        .rescinded_at_utc
        .unwrap_or(envelope.occurred_at_utc);
    let application_id = ApplicationId::from_uuid(envelope.data.application_id);
    context.lock_org_chart().await?;
    if envelope.data.erased {
        erasing::candidate(
            &unit,
            envelope.data.candidate_id,
            &[envelope.data.application_id],
        )
        .await?;
    }
    let known = context.hire_record(application_id).await?;
    let mut record = known.unwrap_or(HireRecord {
        application_id,
        ..HireRecord::default()
    });
    let mut held = context.lock_held_hire(application_id).await?;
    // The application was reopened and hired again, and that hire has arrived first.
    if record
        .hired_at_utc
        .max(held.as_ref().map(|held| held.hired_at_utc))
        > Some(decided_at)
    {
        return Ok(());
    }
    if let Some(held) = &mut held {
        held.apply(|held| Ok(held.release()))?;
        unit.save(held).await?;
    }
    if record.rescinded_at_utc.is_none()
        && let Some(employee_id) = record.employee_id
    {
        undo(&unit, &record, employee_id, decided_at).await?;
    }
    record.rescinded_at_utc = record.rescinded_at_utc.max(Some(decided_at));
    context.save_hire_record(&record).await
}

async fn undo(
    unit: &Unit,
    hire: &HireRecord,
    employee_id: EmployeeId,
    decided_at: DateTime<Utc>,
) -> Result<()> {
    let context = Context(unit);
    let mut employee = unit.lock::<Employee>(employee_id).await?;
    let before = Employee::clone(&employee);
    let mut plans = context.lock_all_plans(employee_id).await?;
    let mut others = hires_of(unit, employee_id).await?;
    others.retain(|other| other.application_id != hire.application_id);

    let mut rescission = Rescission {
        decided_at,
        decided_on: unit.date_at(decided_at),
        hire,
        others: &mut others,
    };
    let restored = still_possible(unit, &before, rescission.details_to_restore(&before)?).await?;
    rescission.apply_to(&mut employee, restored, &mut plans, unit.today())?;

    unit.save_all(&mut plans).await?;
    context.save_transition(&mut employee, &before).await?;
    for other in &others {
        context.save_hire_record(other).await?;
    }
    Ok(())
}

/// Since the hire, their old address may have gone to someone else, and their old manager may have
/// left.
async fn still_possible(
    unit: &Unit,
    employee: &Employee,
    mut restored: Details,
) -> Result<Details> {
    let context = Context(unit);
    for address in [&mut restored.email, &mut restored.personal_email] {
        if let Some(Some(old)) = address
            && !context.is_address_free(old, employee.id).await?
        {
            *address = None;
        }
    }
    if let Some(old_manager) = restored.manager_id {
        let mut as_before = Employee {
            manager_id: old_manager,
            ..employee.clone()
        };
        as_before.move_past_leavers(
            &context
                .with_their_managers(Vec::from_iter(old_manager))
                .all()
                .await?,
        );
        restored.manager_id = Some(
            context
                .possible_manager(employee.id, as_before.manager_id, unit.today())
                .await?,
        );
    }
    Ok(restored)
}
