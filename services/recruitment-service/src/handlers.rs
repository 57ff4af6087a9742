//! Incoming events: the employee service's answers to hires, and what became of those people.

use contracts::{
    employee::*,
    hire::{HireDeclined, HireHeld},
};
use sea_orm::sea_query::ExprTrait;
use service_host::{Batch, Handlers, Unit};
use shared_kernel::{Envelope, Event};
use unit_of_work::{Result, TenantScope, any_of};

use crate::{
    db::{
        Context,
        application::{EMPLOYEE, Entity},
        candidates_of, opening,
    },
    domain::{
        Application, ApplicationId, Candidate, EmployeeErasure, EmployeeId, Employment, Opening,
    },
    erasing,
    recovery::recovery,
    schedule::expire_candidates,
};

pub fn register(handlers: Handlers) -> Handlers {
    handlers
        .on_batch(follow_all::<EmployeeCreated>)
        .on_batch(follow_all::<EmployeeUpdated>)
        .on(follow::<EmployeeRehired>)
        .on(follow::<EmployeeTerminated>)
        .on(follow::<EmployeeTerminationCancelled>)
        .on(follow::<EmployeeErased>)
        .on(hire_held)
        .on(hire_declined)
        .recovering(recovery())
        .cleaning::<Candidate>()
        .cleaning::<Opening>()
        .expiring(|scheduler, retention| Box::pin(expire_candidates(scheduler, retention)))
}

/// An import makes these by the thousand, and few are of a hire, so the transaction is most of
/// their cost.
async fn follow_all<E: EmployeeEvent>(batch: Batch<E>) -> Result<()> {
    for (unit, envelope) in batch {
        follow(unit, envelope).await?;
    }
    Ok(())
}

fn follow<E: EmployeeEvent>(
    unit: Unit,
    envelope: Envelope<E>,
) -> impl Future<Output = Result<()>> + use<E> {
    let state = envelope.data.state().clone();
    let version = envelope.aggregate_version;
    // After a rewind or a discard, a present state may be all that is left of the erasure's own
    // event.
    let asks = E::NAME == EmployeeErased::NAME || envelope.republished.is_some();
    async move {
        follow_state(&unit, &state, version).await?;
        if state.erased {
            follow_erasure(&unit, &state, asks).await
        } else {
            Ok(())
        }
    }
}

/// A redacted event may link one more application, so nothing is reported before the employee
/// service `asks`.
async fn follow_erasure(unit: &Unit, state: &EmployeeState, asks: bool) -> Result<()> {
    let employee_id = EmployeeId::from_uuid(state.employee_id);
    let was_hired =
        state.application_id.is_some() || !candidates_of(unit, employee_id).await?.is_empty();
    if was_hired && (asks || unit.find::<EmployeeErasure>(employee_id).await?.is_some()) {
        erasing::after_employee(unit, employee_id, asks).await?;
    }
    unit.redact(&[state.employee_id], &state.redaction()).await
}

async fn follow_state(unit: &Unit, state: &EmployeeState, version: i64) -> Result<()> {
    let employee_id = EmployeeId::from_uuid(state.employee_id);
    if state.application_id.is_none() && !state.is_voided() {
        return Ok(());
    }
    let heard = Context(unit)
        .hear(employee_id, Employment::of(state, version))
        .await?;
    let theirs = || {
        unit.rows(Entity).filter(
            EMPLOYEE
                .is(employee_id)
                .or(any_of("id", state.application_id)),
        )
    };
    let opening_ids = theirs()
        .all()
        .await?
        .into_iter()
        .map(|application| application.opening_id);
    let mut openings = unit
        .lock_all::<Opening>(unit.rows(opening::Entity).filter(any_of("id", opening_ids)))
        .await?;
    let mut applications = unit.lock_all::<Application>(theirs()).await?;
    for opening in &mut openings {
        let opening_id = opening.id;
        for application in applications
            .iter_mut()
            .filter(|application| application.opening_id == opening_id)
        {
            Application::follow(application, opening, state, &heard)?;
        }
    }
    unit.save_all(&mut applications).await?;
    unit.save_all(&mut openings).await
}

/// An application that a rewind took has nothing to follow.
async fn hire_held(unit: Unit, envelope: Envelope<HireHeld>) -> Result<()> {
    let id = ApplicationId::from_uuid(envelope.data.application_id);
    let Some(mut application) = unit.try_lock::<Application>(id).await? else {
        return Ok(());
    };
    application.apply(|application| Ok(application.hold_for_hr(envelope.data.hired_at_utc)))?;
    unit.save(&mut application).await
}

async fn hire_declined(unit: Unit, envelope: Envelope<HireDeclined>) -> Result<()> {
    let id = ApplicationId::from_uuid(envelope.data.application_id);
    if unit.find::<Application>(id).await?.is_none() {
        return Ok(());
    }
    let (mut application, mut opening) = Context(&unit).lock_with_opening(id).await?;
    Application::decline_for_hr(&mut application, &mut opening, envelope.data.hired_at_utc)?;
    unit.save(&mut application).await?;
    unit.save(&mut opening).await
}
