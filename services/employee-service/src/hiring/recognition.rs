//! Which employee a hired candidate already is, if any.

use contracts::recruitment::CandidateHired;
use service_host::Unit;
use unit_of_work::{Result, TenantScope, Tracked};

use super::Notes;
use crate::{
    db::Context,
    domain::{Employee, EmployeeId, Likeness},
};

pub struct Recognised {
    pub employee: Tracked<Employee>,
    pub likeness: Likeness,
}

/// The id of the employee whom a hire makes. A joiner whom a rewind took comes back under the id
/// that the other services know.
pub async fn joiner_id(
    unit: &Unit,
    event: &CandidateHired,
    is_after_a_rewind: bool,
) -> Result<EmployeeId> {
    if let Some(linked) = event.employee_id.map(EmployeeId::from_uuid)
        && (is_after_a_rewind || unit.has_lost(linked).await?)
    {
        return Ok(linked);
    }
    Ok(EmployeeId::derived(
        event.application_id,
        &format!("employee of tenant {}", unit.tenant().0),
    ))
}

pub async fn recognise(
    unit: &Unit,
    event: &CandidateHired,
    joiner_id: EmployeeId,
    notes: &mut Notes,
) -> Result<Option<Recognised>> {
    let named = event.employee_id.map(EmployeeId::from_uuid);
    for id in named.into_iter().chain([joiner_id]) {
        if let Some(employee) = unit.try_lock::<Employee>(id).await?
            && (employee.require_changeable().is_ok() || id == joiner_id)
        {
            return Ok(Some(Recognised {
                employee,
                likeness: Likeness::Same,
            }));
        }
    }
    if named.is_some_and(|named| named != joiner_id) {
        notes.push("The hire named an employeeId that does not exist, or was erased or voided.");
    }
    let mut owners = Vec::new();
    for owner in Context(unit).owners_of(&event.email).await? {
        owners.push((likeness(unit, &owner, event).await?, owner.id));
    }
    match owners.into_iter().min_by_key(|(likeness, _)| *likeness) {
        None => {}
        Some(_) if event.new_employee => {
            notes.push("The candidate's email belongs to another employee, and the hire asked for a new one.");
        }
        Some((Likeness::Stranger, _)) => {
            notes.push("The candidate's email belongs to an employee with other names, so this is a new one.");
        }
        Some((likeness, id)) => {
            return Ok(Some(Recognised {
                employee: unit.lock(id).await?,
                likeness,
            }));
        }
    }
    Ok(None)
}

async fn likeness(
    unit: &Unit,
    employee: &Employee,
    candidate: &CandidateHired,
) -> Result<Likeness> {
    let names = [
        Some(&employee.first_name),
        employee.last_name.as_ref(),
        Some(&candidate.first_name),
        candidate.last_name.as_ref(),
    ];
    let plain = Context(unit)
        .plain(names.map(|name| name.cloned().unwrap_or_default()).into())
        .await?;
    Ok(Likeness::of([&plain[0], &plain[1]], [&plain[2], &plain[3]]))
}
