//! Incoming events: the employee service's answers to hires, and what became of those people.

use contracts::employee::*;
use sea_orm::sea_query::ExprTrait;
use service_host::{Handlers, Unit};
use shared_kernel::Envelope;
use unit_of_work::{Result, TenantScope, any_of};

use crate::{
    db::{
        Context,
        application::{EMPLOYEE, Entity},
        opening,
    },
    domain::{Application, EmployeeId, Employment, Opening},
    recovery::recovery,
};

pub fn register(handlers: Handlers) -> Handlers {
    handlers
        .on(follow::<EmployeeCreated>)
        .on(follow::<EmployeeUpdated>)
        .on(follow::<EmployeeRehired>)
        .on(follow::<EmployeeTerminated>)
        .on(follow::<EmployeeTerminationCancelled>)
        .recovering(recovery())
}

fn follow<E: EmployeeEvent>(unit: Unit, envelope: Envelope<E>) -> impl Future<Output = Result<()>> + use<E> {
    follow_state(unit, envelope.data.state().clone(), envelope.aggregate_version)
}

async fn follow_state(unit: Unit, state: EmployeeState, version: i64) -> Result<()> {
    let employee_id = EmployeeId::from_uuid(state.employee_id);
    if state.is_voided() {
        return unlink(&unit, employee_id).await;
    }
    let Some(application_id) = state.application_id else { return Ok(()) };
    let heard = Context(&unit).hear(employee_id, Employment::of(&state, version)).await?;
    let theirs = || unit.rows(Entity).filter(EMPLOYEE.is(employee_id).or(any_of("id", [application_id])));
    let opening_ids = theirs().all().await?.into_iter().map(|application| application.opening_id);
    let mut openings = unit.lock_all::<Opening>(unit.rows(opening::Entity).filter(any_of("id", opening_ids))).await?;
    let mut applications = unit.lock_all::<Application>(theirs()).await?;
    for opening in &mut openings {
        let opening_id = opening.id;
        for application in applications.iter_mut().filter(|application| application.opening_id == opening_id) {
            application.apply(|application| Ok(application.link_employee(&state)))?;
            Application::follow(application, opening, &heard)?;
        }
    }
    unit.save_all(&mut applications).await?;
    unit.save_all(&mut openings).await
}

async fn unlink(unit: &Unit, employee_id: EmployeeId) -> Result<()> {
    let mut applications = unit.lock_all::<Application>(unit.rows(Entity).filter(EMPLOYEE.is(employee_id))).await?;
    for application in &mut applications {
        application.apply(|application| Ok(application.unlink_employee()))?;
        application.note(Some("The employee was voided."));
    }
    unit.save_all(&mut applications).await
}
