//! Passing each state on to `hiring`, and an erased one to `privacy` too.

use contracts::employee::{
    EmployeeCreated, EmployeeErased, EmployeeEvent, EmployeeRehired, EmployeeTerminated,
    EmployeeTerminationCancelled, EmployeeUpdated,
};
use service_host::{Batch, Handlers, Unit};
use shared_kernel::{Envelope, Event};
use unit_of_work::Result;

use crate::{
    hiring::employment::follow_state,
    privacy::{erasure::follow_erased_state, rules::Trigger},
};

pub fn register(handlers: Handlers) -> Handlers {
    handlers
        .on_batch(follow_batch::<EmployeeCreated>)
        .on_batch(follow_batch::<EmployeeUpdated>)
        .on(follow::<EmployeeRehired>)
        .on(follow::<EmployeeTerminated>)
        .on(follow::<EmployeeTerminationCancelled>)
        .on(follow::<EmployeeErased>)
}

/// An import raises these events by the thousand, and few are about a hire. A transaction for each
/// would be most of their cost.
async fn follow_batch<E: EmployeeEvent>(batch: Batch<E>) -> Result<()> {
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

    // After a rewind or a discard, a republished state may be all that is left of the erasure's own
    // event.
    let trigger = if E::NAME == EmployeeErased::NAME || envelope.republished.is_some() {
        Trigger::Request
    } else {
        Trigger::FollowUp
    };

    async move {
        follow_state(&unit, &state, version).await?;
        if state.erased {
            follow_erased_state(&unit, &state, trigger).await?;
        }
        Ok(())
    }
}
