//! Which employee a hired candidate already is, if any.
//!
//! An id decides first: the one that the hire names, and then the one that this hire would give a
//! new employee. Otherwise the candidate's address does, unless both of their names differ.

use contracts::recruitment::CandidateHired;
use unit_of_work::{Result, TenantScope, Tracked, Unit};

use super::{
    notes::Notes,
    queries,
    rules::{Likeness, PlainName},
};
use crate::employees::{
    model::{Employee, EmployeeId},
    queries::addresses,
};

pub struct Recognised {
    pub employee: Tracked<Employee>,
    pub likeness: Likeness,
}

/// An employee who has the candidate's address.
struct AddressOwner {
    id: EmployeeId,
    likeness: Likeness,
}

/// The id of the employee whom a hire makes. It is the same each time that the hire arrives.
pub fn derived_joiner_id(unit: &Unit, event: &CandidateHired) -> EmployeeId {
    let purpose = format!("employee of tenant {}", unit.tenant().0);
    EmployeeId::derived(event.application_id, &purpose)
}

/// Locks and returns the employee, if there is one. `joiner_id` is the id that a new one would get.
pub async fn recognise(
    unit: &Unit,
    event: &CandidateHired,
    joiner_id: EmployeeId,
    notes: &mut Notes,
) -> Result<Option<Recognised>> {
    let named = event.employee_id.map(EmployeeId::from_uuid);
    for id in named.into_iter().chain([joiner_id]) {
        // The joiner counts even if erased or voided, since no second record can have that id.
        if let Some(employee) = unit.try_lock::<Employee>(id).await?
            && (employee.is_changeable() || id == joiner_id)
        {
            return Ok(Some(Recognised {
                employee,
                likeness: Likeness::Same,
            }));
        }
    }
    if named.is_some_and(|named| named != joiner_id) {
        notes.add("The hire named an employeeId that does not exist, or was erased or voided.");
    }

    let Some(owner) = closest_address_owner(unit, event).await? else {
        return Ok(None);
    };
    if event.new_employee {
        notes.add(
            "The candidate's email belongs to another employee, and the hire asked for a new one.",
        );
        return Ok(None);
    }
    if owner.likeness == Likeness::Stranger {
        notes.add(
            "The candidate's email belongs to an employee with other names, so this is a new one.",
        );
        return Ok(None);
    }
    Ok(Some(Recognised {
        employee: unit.lock(owner.id).await?,
        likeness: owner.likeness,
    }))
}

async fn closest_address_owner(
    unit: &Unit,
    event: &CandidateHired,
) -> Result<Option<AddressOwner>> {
    let mut owners = Vec::new();
    for employee in addresses::owners_of(unit, &event.email).await? {
        owners.push(AddressOwner {
            id: employee.id,
            likeness: likeness(unit, &employee, event).await?,
        });
    }
    Ok(owners.into_iter().min_by_key(|owner| owner.likeness))
}

async fn likeness(
    unit: &Unit,
    employee: &Employee,
    candidate: &CandidateHired,
) -> Result<Likeness> {
    let names = vec![
        employee.first_name.clone(),
        employee.last_name.clone().unwrap_or_default(),
        candidate.first_name.clone(),
        candidate.last_name.clone().unwrap_or_default(),
    ];
    let plain = queries::plain_texts(unit, names).await?;

    let employee_name = PlainName {
        first: &plain[0],
        last: &plain[1],
    };
    let candidate_name = PlainName {
        first: &plain[2],
        last: &plain[3],
    };
    Ok(Likeness::of(employee_name, candidate_name))
}
