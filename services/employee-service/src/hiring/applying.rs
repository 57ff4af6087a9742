//! Applying a hire and saving what it did. All of these need the org chart's lock.

use chrono::{DateTime, Utc};
use contracts::recruitment::CandidateHired;
use shared_kernel::Republished;
use unit_of_work::{Result, TenantScope, Tracked, Unit};

use super::{
    notes::Notes,
    rules::{AppliedHire, Hire},
};
use crate::{
    employees::{
        model::{Employee, EmployeeId},
        queries::{addresses, managers, numbers, search},
        rules::Change,
    },
    hires,
    lifecycle::transitions,
    plans::model::Plan,
};

/// Finds out which of the hire's addresses and manager this employee can have.
pub(super) async fn prepare<'a>(
    unit: &Unit,
    employee_id: EmployeeId,
    event: &'a CandidateHired,
    hired_at: DateTime<Utc>,
    notes: &mut Notes,
) -> Result<Hire<'a>> {
    let named_manager = event.manager_id.map(EmployeeId::from_uuid);
    let manager_id =
        managers::if_possible(unit, employee_id, named_manager, event.start_date).await?;
    if manager_id != named_manager {
        notes.add(
            "The hire's manager is unknown, has left or is below this person, and was left out.",
        );
    }

    let free_work_email = match &event.work_email {
        Some(address) if addresses::is_free(unit, address, employee_id).await? => Some(address),
        _ => None,
    };
    let is_own_email_free = addresses::is_free(unit, &event.email, employee_id).await?;

    Ok(Hire {
        event,
        hired_at,
        hired_on: unit.date_at(hired_at),
        free_work_email,
        free_own_email: is_own_email_free.then_some(&event.email),
        manager_id,
    })
}

pub(super) async fn hire_new(
    unit: &Unit,
    id: EmployeeId,
    event: &CandidateHired,
    hired_at: DateTime<Utc>,
    mut notes: Notes,
) -> Result<()> {
    let hire = prepare(unit, id, event, hired_at, &mut notes).await?;
    if event.work_email.is_none() {
        notes.add("The hire gave no work email, so they have none yet.");
    } else if hire.free_work_email.is_none() {
        notes.add("The hire's work email is taken by another employee, so they have none yet.");
    }

    let namesakes = search::namesakes(unit, &event.first_name, event.last_name.as_deref()).await?;
    if !namesakes.is_empty() {
        notes.add(
            "Another employee has the same name. If that is the same person, void this record.",
        );
    }

    let number = numbers::issue(unit).await?;
    let (mut employee, record) = hire.enrol(id, number, unit.today())?;
    notes.write_to(&mut employee);
    unit.save(&mut employee).await?;
    hires::queries::save_record(unit, &record).await
}

pub(super) async fn hire_known(
    unit: &Unit,
    mut employee: Tracked<Employee>,
    event: &CandidateHired,
    hired_at: DateTime<Utc>,
    mut notes: Notes,
) -> Result<()> {
    let hire = prepare(unit, employee.id, event, hired_at, &mut notes).await?;

    // The hire that made an erased or voided person comes again after a rewind. If they were
    // erased, the answer has the candidate erased too.
    if !employee.is_changeable() {
        let answer = Change::HireAnswered(hire.application_id());
        employee.restate(answer, Some(Republished::Rewind))?;
        unit.save(&mut employee).await?;
        return hires::queries::save_record(unit, &hire.record_for(employee.id)).await;
    }

    if hire.is_overtaken_for(&employee) {
        notes.add("The hire is older than this person's last hire, so it changed nothing else.");
    }
    let before = Employee::clone(&employee);
    let applied = hire.apply_to(&mut employee, unit.today())?;
    save(unit, &mut employee, &before, applied, notes).await
}

/// Saves the hire of someone who was known.
pub(super) async fn save(
    unit: &Unit,
    employee: &mut Tracked<Employee>,
    before: &Employee,
    applied: AppliedHire,
    mut notes: Notes,
) -> Result<()> {
    if applied.plan.is_some() {
        notes.add("The new job is planned for the hire's start date.");
    }
    notes.write_to(employee);

    transitions::save(unit, employee, before).await?;
    unit.save_all(&mut Vec::from_iter(applied.plan)).await?;
    hires::queries::save_record(unit, &applied.record).await
}

/// Applies the plan of a hire whose start date has come, and saves both records.
pub async fn start_planned_job(
    unit: &Unit,
    plan: &mut Tracked<Plan>,
    employee: &mut Tracked<Employee>,
) -> Result<()> {
    let named_manager = plan.new_manager();
    let manager_id =
        managers::if_possible(unit, employee.id, named_manager, plan.effective_on).await?;

    let before = Employee::clone(employee);
    plan.apply(|plan| {
        if manager_id != named_manager {
            plan.leave_manager_out();
        }
        plan.apply_to(employee, &[], unit.today())
    })?;
    addresses::check(unit, Some(&before), employee).await?;
    transitions::save(unit, employee, &before).await?;

    if let Some(application_id) = plan.application_id
        && let Some(mut record) = hires::queries::find_record(unit, application_id).await?
    {
        record.record_job(&plan.patch(), &before, employee);
        hires::queries::save_record(unit, &record).await?;
    }
    unit.save(plan).await
}
