//! Incoming events: the employee service's answers to hires.

use contracts::employee::{EmployeeCreated, EmployeeEvent, EmployeeRehired, EmployeeUpdated};
use service_host::{Handlers, Result, Unit};
use shared_kernel::Envelope;

use crate::domain::Application;

pub fn register(handlers: Handlers) -> Handlers {
    handlers
        .on(link_employee::<EmployeeCreated>)
        .on(link_employee::<EmployeeUpdated>)
        .on(link_employee::<EmployeeRehired>)
}

async fn link_employee<E: EmployeeEvent>(unit: Unit, envelope: Envelope<E>) -> Result<()> {
    let (employee_id, application_id) = (envelope.data.state().employee_id, envelope.data.state().application_id);
    let Some(application_id) = application_id else { return Ok(()) };
    let Some(mut application) = unit.try_lock::<Application>(application_id).await? else { return Ok(()) };
    application.apply(|application| Ok(application.link_employee(employee_id)))?;
    unit.save(&mut application).await
}
