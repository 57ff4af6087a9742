//! Recruitment's hires. Each makes an employee, gives a known one the job, or is held for HR.

mod recognition;
mod rescinding;
pub mod settling;

use chrono::{DateTime, Utc};
use contracts::recruitment::CandidateHired;
use service_host::Unit;
use shared_kernel::{Envelope, Republished};
use unit_of_work::{Result, TenantScope, Tracked};

use self::recognition::{Recognised, joiner_id, recognise};
pub use self::rescinding::hire_rescinded;
use crate::{
    db::{Context, addresses::namesakes},
    domain::{
        ApplicationId, AppliedHire, Change, Employee, EmployeeId, HeldHire, Hire, HireRecord,
        HoldReason,
    },
    erasing,
};

/// What the employee's history says of a hire.
type Notes = Vec<&'static str>;

pub async fn candidate_hired(unit: Unit, envelope: Envelope<CandidateHired>) -> Result<()> {
    let context = Context(&unit);
    let event = &envelope.data;
    let application_id = ApplicationId::from_uuid(event.application_id);
    let hired_at = event.hired_at_utc.unwrap_or(envelope.occurred_at_utc);
    // A hire that is sent in place of a discarded one has never been handled, so it counts as a
    // first one.
    let is_after_a_rewind = envelope.republished == Some(Republished::Rewind);
    context.lock_org_chart().await?;
    if event.erased {
        return erasing::candidate(&unit, event.candidate_id, &[event.application_id]).await;
    }
    if unit.is_redacted(event.candidate_id).await? {
        return Ok(());
    }
    if let Some(record) = context.hire_record(application_id).await? {
        match record.rescinded_at_utc {
            None if is_after_a_rewind => return Ok(()),
            None => return answer_again(&unit, &record, hired_at).await,
            Some(rescinded_at) if rescinded_at >= hired_at => return Ok(()),
            // The application was reopened, or recruitment has forgotten both, and it was hired
            // anew.
            Some(_) => {}
        }
    }
    let mut held = context.lock_held_hire(application_id).await?;
    if held
        .as_ref()
        .is_some_and(|held| held.hired_at_utc >= hired_at)
    {
        return Ok(());
    }
    let joiner_id = joiner_id(&unit, event, is_after_a_rewind).await?;
    if !unit.lost_erasures(&[joiner_id.uuid()]).await?.is_empty() {
        erasing::again(&unit, joiner_id).await?;
    }
    let mut notes = Notes::new();
    let recognised = recognise(&unit, event, joiner_id, &mut notes).await?;
    if let Some(Recognised { employee, likeness }) = &recognised
        && employee.require_changeable().is_ok()
        && let Some(reason) = HoldReason::of(event, employee, *likeness)
    {
        return unit
            .save(&mut HeldHire::hold(
                held,
                unit.tenant(),
                event,
                hired_at,
                employee.id,
                reason,
            )?)
            .await;
    }
    if let Some(replaced) = &mut held {
        replaced.apply(|held| Ok(held.release()))?;
        unit.save(replaced).await?;
    }
    match recognised {
        Some(Recognised { employee, .. }) => {
            hire_known(&unit, employee, event, hired_at, notes).await
        }
        None => hire_new(&unit, joiner_id, event, hired_at, notes).await,
    }
}

/// A hire is never refused, so an address or a manager that this employee cannot have is left out.
async fn terms_for<'a>(
    unit: &Unit,
    employee_id: EmployeeId,
    event: &'a CandidateHired,
    hired_at: DateTime<Utc>,
    notes: &mut Notes,
) -> Result<Hire<'a>> {
    let context = Context(unit);
    let named_manager = event.manager_id.map(EmployeeId::from_uuid);
    let manager_id = context
        .possible_manager(employee_id, named_manager, event.start_date)
        .await?;
    if manager_id != named_manager {
        notes.push(
            "The hire's manager is unknown, has left or is below this person, and was left out.",
        );
    }
    let free_work_email = match &event.work_email {
        Some(address) if context.is_address_free(address, employee_id).await? => Some(address),
        _ => None,
    };
    let free_own_email = context
        .is_address_free(&event.email, employee_id)
        .await?
        .then_some(&event.email);
    Ok(Hire {
        event,
        hired_at,
        hired_on: unit.date_at(hired_at),
        free_work_email,
        free_own_email,
        manager_id,
    })
}

async fn hire_known(
    unit: &Unit,
    mut employee: Tracked<Employee>,
    event: &CandidateHired,
    hired_at: DateTime<Utc>,
    mut notes: Notes,
) -> Result<()> {
    let hire = terms_for(unit, employee.id, event, hired_at, &mut notes).await?;
    if employee.require_changeable().is_err() {
        // The hire that made them comes again after a rewind. If they were erased, the answer has
        // the candidate erased too.
        employee.restate(
            Change::HireAnswered(hire.application_id()),
            Some(Republished::Rewind),
        )?;
        unit.save(&mut employee).await?;
        return Context(unit)
            .save_hire_record(&hire.record_for(employee.id))
            .await;
    }
    if hire.is_overtaken_for(&employee) {
        notes.push("The hire is older than this person's last hire, so it changed nothing else.");
    }
    let before = Employee::clone(&employee);
    let applied = hire.apply_to(&mut employee, unit.today())?;
    save_applied(unit, &mut employee, &before, applied, notes).await
}

async fn save_applied(
    unit: &Unit,
    employee: &mut Tracked<Employee>,
    before: &Employee,
    applied: AppliedHire,
    mut notes: Notes,
) -> Result<()> {
    if applied.plan.is_some() {
        notes.push("The new job is planned for the hire's start date.");
    }
    note(employee, &notes);
    Context(unit).save_transition(employee, before).await?;
    unit.save_all(&mut Vec::from_iter(applied.plan)).await?;
    Context(unit).save_hire_record(&applied.record).await
}

async fn hire_new(
    unit: &Unit,
    id: EmployeeId,
    event: &CandidateHired,
    hired_at: DateTime<Utc>,
    mut notes: Notes,
) -> Result<()> {
    let context = Context(unit);
    let hire = terms_for(unit, id, event, hired_at, &mut notes).await?;
    match (&event.work_email, hire.free_work_email) {
        (None, _) => notes.push("The hire gave no work email, so they have none yet."),
        (Some(_), None) => {
            notes.push("The hire's work email is taken by another employee, so they have none yet.")
        }
        _ => {}
    }
    if !namesakes(unit, &event.first_name, event.last_name.as_deref())
        .await?
        .is_empty()
    {
        notes.push(
            "Another employee has the same name. If that is the same person, void this record.",
        );
    }
    let (mut employee, record) = hire.enrol(id, context.next_number().await?, unit.today())?;
    note(&mut employee, &notes);
    unit.save(&mut employee).await?;
    context.save_hire_record(&record).await
}

fn note(employee: &mut Tracked<Employee>, notes: &Notes) {
    employee.note((!notes.is_empty()).then(|| notes.join(" ")));
}

/// An application that is hired anew comes from a recruitment service that has forgotten the first
/// answer.
async fn answer_again(unit: &Unit, record: &HireRecord, hired_at: DateTime<Utc>) -> Result<()> {
    let Some(id) = record.employee_id else {
        return Ok(());
    };
    let mut employee = unit.lock::<Employee>(id).await?;
    if employee.last_hired_at_utc < Some(hired_at) {
        employee.restate(Change::HireAnswered(record.application_id), None)?;
        employee.note(Some(
            "The application was hired a second time, which changed nothing.",
        ));
    }
    unit.save(&mut employee).await
}
