//! Recruitment's hires and rescissions: whom each is about, and what the history says of it.

use contracts::recruitment::{CandidateHired, HireRescinded};
use sea_orm::ColumnTrait;
use service_host::Unit;
use shared_kernel::{Envelope, Republished};
use unit_of_work::{Error, Result, TenantScope, Tracked, text};

use crate::{
    db::{
        Context,
        employee::{Column, Entity},
        plan,
    },
    domain::{ApplicationId, Change, Employee, EmployeeId, Hire, Likeness, Plan, Rescission},
    erasing,
};

type Notes = Vec<&'static str>;

pub async fn candidate_hired(unit: Unit, envelope: Envelope<CandidateHired>) -> Result<()> {
    let (context, event, mut notes) = (Context(&unit), &envelope.data, Notes::new());
    let application_id = ApplicationId::from_uuid(event.application_id);
    context.lock_org_chart().await?;
    if event.erased {
        return erasing::candidate(&unit, event.candidate_id, &[event.application_id]).await;
    }
    if unit.is_redacted(event.candidate_id).await? {
        return Ok(());
    }
    match context.hire_record(application_id).await? {
        None => {}
        Some(_) if envelope.republished.is_some() => return Ok(()),
        Some(record) => match record.rescinded_at_utc {
            None => return answer_again(&unit, &envelope, record.employee_id).await,
            Some(rescinded_at) if rescinded_at >= envelope.occurred_at_utc => return Ok(()),
            // Recruitment has forgotten both, and hired anew.
            Some(_) => {}
        },
    }
    let (joiner_id, owners) = (joiner_id(&unit, &envelope).await?, owners_of(&unit, &event.email).await?);
    if !unit.lost_erasures(&[joiner_id.uuid()]).await?.is_empty() {
        erasing::again(&unit, joiner_id).await?;
    }
    let mut known = recognise(&unit, event, joiner_id, &owners, &mut notes).await?;
    if let Some(mut erased) = known.take_if(|employee| employee.erased) {
        // The hire that made them comes again after a rewind. The answer has recruitment erase the candidate too.
        erased.restate(Change::HireAnswered(application_id), Some(Republished::Rewind))?;
        unit.save(&mut erased).await?;
        return context.record_hire(application_id, erased.id, 0).await;
    }
    let id = known.as_ref().map_or(joiner_id, |employee| employee.id);
    let is_work_email_free = match &event.work_email {
        Some(work_email) => context.by_email(Column::EmailKey, work_email).await?.is_none(),
        None => false,
    };
    let named_manager = event.manager_id.map(EmployeeId::from_uuid);
    let hire = Hire {
        event,
        hired_at: envelope.occurred_at_utc,
        hired_on: unit.date_at(envelope.occurred_at_utc),
        free_work_email: event.work_email.as_ref().filter(|_| is_work_email_free),
        free_own_email: Some(&event.email).filter(|_| owners.is_empty()),
        is_personal_email_free: owners.iter().all(|owner| owner.personal_email_key != Some(text::key(&event.email))),
        manager_id: possible_manager(&context, id, named_manager).await?,
    };
    if hire.manager_id != named_manager {
        notes.push("The hire's manager is unknown, has left or is below this person, and was left out.");
    }
    let employment = match known {
        Some(employee) => hire_known(&unit, employee, &hire, notes).await?,
        None => hire_new(&unit, id, &hire, notes).await?,
    };
    context.record_hire(application_id, id, employment).await
}

/// Whoever has an address as their work email, and then whoever has it as their personal one.
async fn owners_of(unit: &Unit, email: &str) -> Result<Vec<Employee>> {
    let mut owners = Vec::new();
    for column in [Column::EmailKey, Column::PersonalEmailKey] {
        owners.extend(Context(unit).by_email(column, email).await?);
    }
    Ok(owners)
}

async fn recognise(
    unit: &Unit,
    event: &CandidateHired,
    joiner_id: EmployeeId,
    owners: &[Employee],
    notes: &mut Notes,
) -> Result<Option<Tracked<Employee>>> {
    let named = event.employee_id.map(EmployeeId::from_uuid);
    for id in named.into_iter().chain([joiner_id]) {
        let found = unit.try_lock::<Employee>(id).await?;
        if let Some(employee) = found.filter(|employee| !employee.erased || id == joiner_id) {
            return Ok(Some(employee));
        }
    }
    if named.is_some_and(|named| named != joiner_id) {
        notes.push("The hire named an employeeId that does not exist, or was erased.");
    }
    for owner in owners.iter().filter(|_| !event.new_employee) {
        match likeness(unit, owner, event).await? {
            Likeness::Stranger => continue,
            Likeness::Same => {}
            Likeness::OneNameDiffers => {
                notes.push("The hire was matched by email, though one of the candidate's names differs.")
            }
        }
        return unit.lock(owner.id).await.map(Some);
    }
    notes.extend(match (owners.is_empty(), event.new_employee) {
        (true, _) => None,
        (_, true) => Some("The candidate's email belongs to another employee, and the hire asked for a new one."),
        (_, false) => Some("The candidate's email belongs to an employee with other names, so this is a new one."),
    });
    Ok(None)
}

async fn likeness(unit: &Unit, employee: &Employee, candidate: &CandidateHired) -> Result<Likeness> {
    let names = [
        Some(&employee.first_name),
        employee.last_name.as_ref(),
        Some(&candidate.first_name),
        candidate.last_name.as_ref(),
    ];
    let plain = Context(unit).plain(names.map(|name| name.cloned().unwrap_or_default()).into()).await?;
    Ok(Likeness::of([&plain[0], &plain[1]], [&plain[2], &plain[3]]))
}

/// A hire is never refused, so a manager who cannot be one is left out.
pub async fn possible_manager(
    context: &Context<'_>,
    id: EmployeeId,
    named: Option<EmployeeId>,
) -> Result<Option<EmployeeId>> {
    let Some(manager_id) = named else { return Ok(None) };
    match context.check_manager(id, manager_id).await {
        Err(Error::Invalid { .. }) => Ok(None),
        checked => checked.map(|()| named),
    }
}

/// Gives the employment that the hire is for, or 0.
async fn hire_known(unit: &Unit, mut employee: Tracked<Employee>, hire: &Hire<'_>, mut notes: Notes) -> Result<i32> {
    let (was, is_overtaken) = (employee.status, employee.is_overtaken(hire));
    let plan = hire.apply_to(&mut employee, unit.today())?;
    match plan {
        Some(_) => notes.push("The new job is planned for the hire's start date."),
        None if is_overtaken => {
            notes.push("The hire is older than this person's last termination or hire, so it changed nothing else.")
        }
        None => {}
    }
    note(&mut employee, &notes);
    Context(unit).save_in_chart(&mut employee, was).await?;
    let is_for_none = plan.is_some() || is_overtaken;
    unit.save_all(&mut Vec::from_iter(plan)).await?;
    Ok(if is_for_none { 0 } else { employee.employment })
}

async fn hire_new(unit: &Unit, id: EmployeeId, hire: &Hire<'_>, mut notes: Notes) -> Result<i32> {
    notes.extend(match (&hire.event.work_email, hire.free_work_email, hire.free_own_email) {
        (_, Some(_), _) => None,
        (None, _, Some(_)) => Some("The hire gave no work email, so the candidate's own is used."),
        (_, _, Some(_)) => Some("The hire's work email is taken by another employee, so the candidate's own is used."),
        (_, _, None) => Some("The hire gave no free work email, so they have none."),
    });
    let mut employee = Tracked::create(Employee::join(id, Context(unit).next_number().await?, hire, unit.today())?)?;
    note(&mut employee, &notes);
    unit.save(&mut employee).await.map(|()| employee.employment)
}

fn note(employee: &mut Tracked<Employee>, notes: &Notes) {
    employee.note((!notes.is_empty()).then(|| notes.join(" ")));
}

/// A joiner whom a rewind took comes back under the id that the other services know.
async fn joiner_id(unit: &Unit, envelope: &Envelope<CandidateHired>) -> Result<EmployeeId> {
    let named = envelope.data.employee_id.map(EmployeeId::from_uuid);
    if let Some(linked) = named.filter(|_| envelope.republished.is_some()) {
        return Ok(linked);
    }
    // Older replicas derive the id from the event.
    for id in named.into_iter().chain([EmployeeId::derived(envelope.event_id, "employee")]) {
        if unit.has_lost(id).await? {
            return Ok(id);
        }
    }
    Ok(EmployeeId::derived(envelope.data.application_id, &format!("employee of tenant {}", unit.tenant().0)))
}

/// Whom a hire led to. An older release kept that only on the employee, until their next hire.
async fn hired_by(
    unit: &Unit,
    application_id: ApplicationId,
    recorded: Option<EmployeeId>,
) -> Result<Option<EmployeeId>> {
    if recorded.is_some() {
        return Ok(recorded);
    }
    Ok(unit.rows(Entity).filter(Column::ApplicationId.eq(application_id)).ids().await?.pop())
}

/// An application that is hired anew comes from a recruitment service that has forgotten the first answer.
async fn answer_again(unit: &Unit, envelope: &Envelope<CandidateHired>, recorded: Option<EmployeeId>) -> Result<()> {
    let event = &envelope.data;
    let application_id = ApplicationId::from_uuid(event.application_id);
    let by_email = owners_of(unit, &event.email).await?.into_iter().map(|owner| owner.id);
    let named = event.employee_id.map(EmployeeId::from_uuid);
    for id in hired_by(unit, application_id, recorded).await?.into_iter().chain(named).chain(by_email) {
        if let Some(mut employee) = unit.try_lock::<Employee>(id).await? {
            if employee.last_hired_at_utc < Some(envelope.occurred_at_utc) {
                employee.restate(Change::HireAnswered(application_id), None)?;
                employee.note(Some("The application was hired a second time, which changed nothing."));
            }
            return unit.save(&mut employee).await;
        }
    }
    Ok(())
}

/// It is recorded first, so that a hire which arrives after it does nothing.
pub async fn hire_rescinded(unit: Unit, envelope: Envelope<HireRescinded>) -> Result<()> {
    let (context, decided_at) = (Context(&unit), envelope.occurred_at_utc);
    let application_id = ApplicationId::from_uuid(envelope.data.application_id);
    context.lock_org_chart().await?;
    if envelope.data.erased {
        erasing::candidate(&unit, envelope.data.candidate_id, &[envelope.data.application_id]).await?;
    }
    let record = context.hire_record(application_id).await?;
    if record.as_ref().is_some_and(|record| record.rescinded_at_utc.is_some()) {
        return Ok(());
    }
    context.record_rescission(application_id, decided_at).await?;
    let Some(record) = record else { return Ok(()) };
    let Some(id) = hired_by(&unit, application_id, record.employee_id).await? else { return Ok(()) };
    let mut employee = unit.lock::<Employee>(id).await?;
    let moves =
        unit.rows(plan::Entity).filter(plan::EMPLOYEE.is(id)).filter(plan::Column::ApplicationId.eq(application_id));
    let (mut moves, was) = (unit.lock_all::<Plan>(moves).await?, employee.status);
    let rescission = Rescission {
        decided_at,
        decided_on: unit.date_at(decided_at),
        employment: record.employment,
        is_hired_otherwise: context.has_standing_hire(id, employee.employment).await?,
    };
    rescission.apply_to(&mut employee, moves.last_mut(), unit.today())?;
    context.save_in_chart(&mut employee, was).await?;
    unit.save_all(&mut moves).await
}
