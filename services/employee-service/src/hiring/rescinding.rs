//! Undoing a hire that recruitment takes back. It needs the org chart's lock.

use api_types::employees::EmployeePatch;
use chrono::{DateTime, Utc};
use unit_of_work::{Result, TenantScope, Unit};

use super::rules::Rescission;
use crate::{
    employees::{
        model::{Employee, EmployeeId},
        queries::{addresses, managers, org_chart},
        rules::patch,
    },
    hires::{self, model::HireRecord},
    lifecycle::transitions,
    plans,
};

pub async fn undo(
    unit: &Unit,
    hire: &HireRecord,
    employee_id: EmployeeId,
    decided_at: DateTime<Utc>,
) -> Result<()> {
    let mut employee = unit.lock::<Employee>(employee_id).await?;
    let before = Employee::clone(&employee);
    let mut plans = plans::queries::lock_all(unit, employee_id).await?;
    let mut others = hires::queries::records_of(unit, employee_id).await?;
    others.retain(|other| other.application_id != hire.application_id);

    let mut rescission = Rescission {
        decided_at,
        decided_on: unit.date_at(decided_at),
        hire,
        others: &mut others,
    };
    let mut restored = rescission.details_to_restore(&before)?;
    keep_what_is_possible(unit, &before, &mut restored).await?;
    rescission.apply_to(&mut employee, restored, &mut plans, unit.today())?;

    unit.save_all(&mut plans).await?;
    transitions::save(unit, &mut employee, &before).await?;
    for other in &others {
        hires::queries::save_record(unit, other).await?;
    }
    Ok(())
}

/// Since the hire, their old address may have gone to someone else, and their old manager may have
/// left.
async fn keep_what_is_possible(
    unit: &Unit,
    employee: &Employee,
    restored: &mut EmployeePatch,
) -> Result<()> {
    for address in [&mut restored.email, &mut restored.personal_email] {
        if let Some(Some(old)) = address
            && !addresses::is_free(unit, old, employee.id).await?
        {
            *address = None;
        }
    }

    if let Some(old_manager) = restored.manager_id {
        let old_manager = old_manager.map(EmployeeId::from_uuid);
        let manager_id = manager_in_place_of(unit, employee, old_manager).await?;
        restored.manager_id = patch::set_manager(manager_id);
    }
    Ok(())
}

/// The old manager, or else the first one above them who has not left, if they can be this
/// employee's.
async fn manager_in_place_of(
    unit: &Unit,
    employee: &Employee,
    old_manager: Option<EmployeeId>,
) -> Result<Option<EmployeeId>> {
    let chain = org_chart::with_their_managers(unit, Vec::from_iter(old_manager))
        .all()
        .await?;

    let mut as_before = Employee {
        manager_id: old_manager,
        ..employee.clone()
    };
    as_before.move_past_leavers(&chain);
    managers::if_possible(unit, employee.id, as_before.manager_id, unit.today()).await
}
