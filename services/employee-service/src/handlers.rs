//! Incoming events.

use contracts::{
    asset::{EquipmentOutstanding, EquipmentRecovered},
    recruitment::CandidateHired,
};
use sea_orm::ColumnTrait;
use service_host::{Handlers, Unit};
use shared_kernel::{Envelope, Republished};
use unit_of_work::{Error, Result, TenantScope, Tracked, text};

use crate::{
    db::{
        Context,
        employee::{Column, Entity},
    },
    domain::{ApplicationId, Change, Employee, EmployeeId, Hire},
    recovery::recovery,
};

pub fn register(handlers: Handlers) -> Handlers {
    handlers.on(candidate_hired).on(equipment_recovered).on(equipment_outstanding).recovering(recovery())
}

async fn candidate_hired(unit: Unit, envelope: Envelope<CandidateHired>) -> Result<()> {
    let (context, event) = (Context(&unit), &envelope.data);
    context.lock_org_chart().await?;
    if !context.record_hire(ApplicationId::from_uuid(event.application_id)).await? {
        return if envelope.republished.is_some() { Ok(()) } else { answer_again(&unit, &envelope).await };
    }
    let mut notes = Vec::new();
    let mut known = match event.employee_id {
        Some(id) => unit.try_lock::<Employee>(EmployeeId::from_uuid(id)).await?,
        None => None,
    };
    let id = joiner_id(&unit, &envelope).await?;
    if known.is_none() && event.employee_id.is_some_and(|named| named != id.uuid()) {
        notes.push("The hire named an employeeId that does not exist.");
    }
    let by_personal_email = context.id_by_email(Column::PersonalEmailKey, &event.email).await?;
    if known.is_none()
        && let Some(id) = context.id_by_email(Column::EmailKey, &event.email).await?.or(by_personal_email)
    {
        known = Some(unit.lock(id).await?);
    }
    let is_work_email_free = match &event.work_email {
        Some(work_email) => context.id_by_email(Column::EmailKey, work_email).await?.is_none(),
        None => false,
    };
    let free_work_email = event.work_email.as_ref().filter(|_| is_work_email_free);
    let hire = Hire { event, hired_at: envelope.occurred_at_utc, free_work_email };

    let mut employee = if let Some(mut employee) = known {
        if employee.is_overtaken(&hire) {
            notes.push("The hire is older than this person's last termination or hire, so it changed nothing else.");
        }
        if employee.stays_for(&hire) {
            employee.apply(Employee::cancel_termination)?;
        }
        let is_own_address = employee.email_key == Some(text::key(&event.email));
        employee.apply(|employee| {
            let before = employee.email.clone();
            let change = employee.apply_hire(&hire, unit.today())?;
            // The address that they were recognised by must still find them next time.
            if is_own_address && employee.email != before && by_personal_email.is_none() {
                employee.personal_email.get_or_insert_with(|| event.email.clone());
            }
            Ok(change)
        })?;
        employee
    } else {
        match (&event.work_email, free_work_email) {
            (None, _) => notes.push("The hire gave no work email, so the candidate's own is used."),
            (Some(_), None) => {
                notes.push("The hire's work email is taken by another employee, so the candidate's own is used.")
            }
            _ => {}
        }
        Tracked::create(Employee::join(id, context.next_number().await?, &hire, unit.today()))?
    };
    employee.note((!notes.is_empty()).then(|| notes.join(" ")));
    unit.save(&mut employee).await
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

/// An application that is hired anew comes from a recruitment service that has forgotten the first answer.
async fn answer_again(unit: &Unit, envelope: &Envelope<CandidateHired>) -> Result<()> {
    let event = &envelope.data;
    let (context, application_id) = (Context(unit), ApplicationId::from_uuid(event.application_id));
    let by_application = unit.rows(Entity).filter(Column::ApplicationId.eq(application_id)).ids().await?;
    let by_email = context.id_by_email(Column::EmailKey, &event.email).await?;
    let by_personal_email = context.id_by_email(Column::PersonalEmailKey, &event.email).await?;
    let named = event.employee_id.map(EmployeeId::from_uuid);
    for id in by_application.into_iter().chain(named).chain(by_email).chain(by_personal_email) {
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

async fn equipment_recovered(unit: Unit, envelope: Envelope<EquipmentRecovered>) -> Result<()> {
    let id = EmployeeId::from_uuid(envelope.data.employee_id);
    let Some(mut employee) = unit.try_lock::<Employee>(id).await? else {
        return if unit.has_lost(id).await? { Ok(()) } else { Err(Error::NotFound("employee")) };
    };
    employee.apply(|employee| Ok(employee.clear(envelope.data.employment)))?;
    unit.save(&mut employee).await
}

async fn equipment_outstanding(unit: Unit, envelope: Envelope<EquipmentOutstanding>) -> Result<()> {
    let leaver = unit.try_lock::<Employee>(EmployeeId::from_uuid(envelope.data.employee_id)).await?;
    let Some(mut leaver) = leaver.filter(|leaver| leaver.employment == envelope.data.employment) else { return Ok(()) };
    // This may come late, after a newer clearance. The asset service answers a republished state with the truth.
    if leaver.apply(|leaver| Ok(leaver.withdraw_clearance()))? {
        leaver.restate(Change::Updated, Some(Republished::Rewind))?;
    }
    unit.save(&mut leaver).await
}
