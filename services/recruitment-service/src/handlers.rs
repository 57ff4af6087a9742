//! Incoming events: the employee service's answers to hires.

use contracts::employee::{EmployeeCreated, EmployeeEvent, EmployeeRehired, EmployeeUpdated};
use service_host::{Handlers, Unit};
use shared_kernel::Envelope;
use unit_of_work::{Result, TenantScope};

use crate::{
    db::application::{EMPLOYEE, Entity},
    domain::{Application, ApplicationId, EmployeeId},
    recovery::recovery,
};

pub fn register(handlers: Handlers) -> Handlers {
    handlers
        .on(link_employee::<EmployeeCreated>)
        .on(link_employee::<EmployeeUpdated>)
        .on(link_employee::<EmployeeRehired>)
        .recovering(recovery())
}

async fn link_employee<E: EmployeeEvent>(unit: Unit, envelope: Envelope<E>) -> Result<()> {
    let state = envelope.data.state();
    let (employee_id, application_id) = (EmployeeId::from_uuid(state.employee_id), state.application_id);
    if state.is_voided() {
        return unlink(&unit, employee_id).await;
    }
    let Some(application_id) = application_id.map(ApplicationId::from_uuid) else { return Ok(()) };
    let Some(mut application) = unit.try_lock::<Application>(application_id).await? else { return Ok(()) };
    application.apply(|application| Ok(application.link_employee(Some(employee_id))))?;
    unit.save(&mut application).await
}

async fn unlink(unit: &Unit, employee_id: EmployeeId) -> Result<()> {
    let mut applications = unit.lock_all::<Application>(unit.rows(Entity).filter(EMPLOYEE.is(employee_id))).await?;
    for application in &mut applications {
        application.apply(|application| Ok(application.link_employee(None)))?;
        application.note(Some("The employee was voided."));
    }
    unit.save_all(&mut applications).await
}
