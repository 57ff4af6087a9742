//! Incoming events, each of which brings an employee's state.

use contracts::employee::*;
use service_host::{Handlers, Unit};
use shared_kernel::Envelope;
use unit_of_work::Result;
use uuid::Uuid;

use crate::{
    db::{self, Context, custody},
    domain::{Effects, EmployeeId, Holder, Kit},
    recovery::recovery,
};

pub fn register(handlers: Handlers) -> Handlers {
    handlers
        .on(follow::<EmployeeCreated>)
        .on(follow::<EmployeeUpdated>)
        .on(follow::<EmployeeActivated>)
        .on(follow::<EmployeeLeaveStarted>)
        .on(follow::<EmployeeLeaveEnded>)
        .on(follow::<EmployeeTerminationScheduled>)
        .on(follow::<EmployeeTerminationCancelled>)
        .on(follow::<EmployeeTerminated>)
        .on(follow::<EmployeeRehired>)
        .on(follow::<EmployeeCleared>)
        .on(follow::<EmployeeVoided>)
        .on(follow::<EmployeeErased>)
        .recovering(recovery())
}

fn follow<E: EmployeeEvent>(unit: Unit, envelope: Envelope<E>) -> impl Future<Output = Result<()>> + use<E> {
    let (state, is_republished) = (envelope.data.state().clone(), envelope.republished.is_some());
    follow_state(unit, state, envelope.aggregate_version, envelope.event_id, is_republished)
}

async fn follow_state(unit: Unit, state: EmployeeState, version: i64, cause: Uuid, is_republished: bool) -> Result<()> {
    let context = Context::open(&unit).await?;
    let known = unit.try_lock::<Holder>(EmployeeId::from_uuid(state.employee_id)).await?;
    let was_erased = known.as_ref().is_some_and(|holder| holder.erased);
    let (is_new, (mut holder, effects)) = match known {
        None => (true, Holder::first_heard(&state, version)?),
        Some(mut holder) => match Holder::hear(&mut holder, &state, version, is_republished)? {
            Some(effects) => (false, (holder, effects)),
            None => return Ok(()),
        },
    };
    unit.save(&mut holder).await?;
    if effects != Effects::default() {
        let (mut held, mut requests) = (Vec::new(), Vec::new());
        if !is_new {
            held = context.lock_assets_of(&holder).await?;
            requests = context.lock_requests_of(&holder).await?;
        }
        let kit = if effects.kit == Kit::Whole { db::starter_kit(&unit).await?.categories } else { Vec::new() };
        effects.apply(&holder, &mut held, &mut requests, kit, cause)?;
        unit.save_all(&mut held).await?;
        unit.save_all(&mut requests).await?;
    }
    context.settle(&mut holder).await?;
    if holder.erased && !was_erased { erase(&unit, &holder, &state).await } else { Ok(()) }
}

/// Custody stays, under the id.
async fn erase(unit: &Unit, holder: &Holder, state: &EmployeeState) -> Result<()> {
    let mut requests = Context(unit).lock_requests_of(holder).await?;
    for request in &mut requests {
        request.apply(|request| Ok(request.erase()))?;
    }
    unit.save_all(&mut requests).await?;
    unit.forget(requests.iter().map(|request| &**request)).await?;
    unit.forget([holder]).await?;
    custody::forget_notes(unit, holder.id).await?;
    unit.forget_import_details().await?;
    unit.redact(&[state.employee_id], &state.redaction()).await
}
