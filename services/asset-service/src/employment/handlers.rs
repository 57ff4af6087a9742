//! The employee service's events, each of which brings an employee's state.
//!
//! An import raises these by the thousand, so they come in batches that share a transaction. A
//! batch is handled in rounds, with at most one event of each person in a round, since a person's
//! next event must meet what their last one saved. A round has three steps:
//!
//! 1. Update and save the holders.
//! 2. Apply the effects to their assets and requests, and save those.
//! 3. Settle each holder's clearance, and carry out any erasure.

use std::collections::{HashMap, HashSet};

use contracts::employee::{
    EmployeeActivated, EmployeeCleared, EmployeeCreated, EmployeeErased, EmployeeEvent,
    EmployeeLeaveEnded, EmployeeLeaveStarted, EmployeeRehired, EmployeeState, EmployeeTerminated,
    EmployeeTerminationCancelled, EmployeeTerminationScheduled, EmployeeUpdated, EmployeeVoided,
};
use service_host::{Batch, Handlers, Unit};
use unit_of_work::{Result, Tracked};
use uuid::Uuid;

use super::rules::{Effects, KitOrder};
use crate::{
    custody::{clearance, queries::erase_release_notes},
    holders::model::{EmployeeId, Holder},
    inventory::queries::locks::{lock_assets_of, lock_inventory_shared},
    requests::queries::lock_requests_of,
    starter_kit::queries as starter_kit,
};

pub fn register(handlers: Handlers) -> Handlers {
    handlers
        .on_batch(follow::<EmployeeCreated>)
        .on_batch(follow::<EmployeeUpdated>)
        .on_batch(follow::<EmployeeActivated>)
        .on_batch(follow::<EmployeeLeaveStarted>)
        .on_batch(follow::<EmployeeLeaveEnded>)
        .on_batch(follow::<EmployeeTerminationScheduled>)
        .on_batch(follow::<EmployeeTerminationCancelled>)
        .on_batch(follow::<EmployeeTerminated>)
        .on_batch(follow::<EmployeeRehired>)
        .on_batch(follow::<EmployeeCleared>)
        .on_batch(follow::<EmployeeVoided>)
        .on_batch(follow::<EmployeeErased>)
}

/// One event, whatever its type.
struct StateEvent {
    /// Whatever this unit signs or saves names the event as its cause.
    unit: Unit,
    id: Uuid,
    state: EmployeeState,
    version: i64,
    is_republished: bool,
}

/// What the first step found for an event that was not stale.
struct Update<'a> {
    event: &'a StateEvent,
    effects: Effects,
    is_new_holder: bool,
    was_erased: bool,
}

/// A round's updates, with each one's holder at the same index. The holders are a list of their own
/// so that they can be saved together.
#[derive(Default)]
struct Round<'a> {
    holders: Vec<Tracked<Holder>>,
    updates: Vec<Update<'a>>,
}

/// Only this function is generic, so that the rest is compiled once for all types of event.
fn follow<E: EmployeeEvent>(batch: Batch<E>) -> impl Future<Output = Result<()>> + use<E> {
    let events = batch.into_iter().map(|(unit, envelope)| StateEvent {
        unit,
        id: envelope.event_id,
        state: envelope.data.state().clone(),
        version: envelope.aggregate_version,
        is_republished: envelope.republished.is_some(),
    });
    follow_in_rounds(events.collect())
}

async fn follow_in_rounds(events: Vec<StateEvent>) -> Result<()> {
    // All the units share one transaction, so any of them serves for the locks.
    let unit = &events[0].unit;
    lock_inventory_shared(unit).await?;

    let mut remaining: Vec<&StateEvent> = events.iter().collect();
    while !remaining.is_empty() {
        let first_events = take_first_of_each_person(&mut remaining);
        let mut round = update_holders(unit, &first_events).await?;
        apply_effects(unit, &round).await?;
        settle_and_erase(&mut round).await?;
    }
    Ok(())
}

fn take_first_of_each_person<'a>(events: &mut Vec<&'a StateEvent>) -> Vec<&'a StateEvent> {
    let mut people = HashSet::new();
    let mut first_events = Vec::new();
    let mut later_events = Vec::new();
    for &event in events.iter() {
        let is_first = people.insert(event.state.employee_id);
        if is_first {
            first_events.push(event);
        } else {
            later_events.push(event);
        }
    }

    *events = later_events;
    first_events
}

async fn update_holders<'a>(unit: &Unit, events: &[&'a StateEvent]) -> Result<Round<'a>> {
    let ids = events
        .iter()
        .map(|event| EmployeeId::from_uuid(event.state.employee_id));
    let locked = unit.lock_each::<Holder>(ids).await?;
    let mut stored_by_id: HashMap<Uuid, _> = locked
        .into_iter()
        .map(|holder| (holder.id.uuid(), holder))
        .collect();

    let mut round = Round::default();
    for &event in events {
        let state = &event.state;
        let stored = stored_by_id.remove(&state.employee_id);
        let is_new_holder = stored.is_none();
        let was_erased = stored.as_ref().is_some_and(|holder| holder.erased);

        let (mut holder, effects) = match stored {
            None => Holder::first_heard(state, event.version)?,
            Some(mut holder) => {
                let heard = Holder::follow_employee(
                    &mut holder,
                    state,
                    event.version,
                    event.is_republished,
                )?;
                let Some(effects) = heard else { continue };
                (holder, effects)
            }
        };

        event.unit.set_origin(&mut holder);
        round.holders.push(holder);
        round.updates.push(Update {
            event,
            effects,
            is_new_holder,
            was_erased,
        });
    }

    unit.save_all(&mut round.holders).await?;
    Ok(round)
}

async fn apply_effects(unit: &Unit, round: &Round<'_>) -> Result<()> {
    let is_kit_due = round
        .updates
        .iter()
        .any(|update| update.effects.kit == KitOrder::Whole);
    let kit = if is_kit_due {
        starter_kit::current(unit).await?.categories
    } else {
        Vec::new()
    };

    let mut all_assets = Vec::new();
    let mut all_requests = Vec::new();
    for (holder, update) in round.holders.iter().zip(&round.updates) {
        let Update { event, effects, .. } = update;
        if *effects == Effects::default() {
            continue;
        }

        let mut assets = Vec::new();
        let mut requests = Vec::new();
        if !update.is_new_holder {
            assets = lock_assets_of(unit, holder).await?;
            requests = lock_requests_of(unit, holder).await?;
        }
        effects.apply(holder, &mut assets, &mut requests, kit.clone(), event.id)?;

        for asset in &mut assets {
            event.unit.set_origin(asset);
        }
        for request in &mut requests {
            event.unit.set_origin(request);
        }
        all_assets.append(&mut assets);
        all_requests.append(&mut requests);
    }

    unit.save_all(&mut all_assets).await?;
    unit.save_all(&mut all_requests).await
}

async fn settle_and_erase(round: &mut Round<'_>) -> Result<()> {
    for (holder, update) in round.holders.iter_mut().zip(&round.updates) {
        let event = update.event;
        clearance::settle(&event.unit, holder).await?;
        if holder.erased && !update.was_erased {
            erase(&event.unit, holder, &event.state).await?;
        }
    }
    Ok(())
}

/// Deletes the person's data from their requests, the history and the stored events. Their
/// custodies stay, under their id.
async fn erase(unit: &Unit, holder: &Holder, state: &EmployeeState) -> Result<()> {
    let mut requests = lock_requests_of(unit, holder).await?;
    for request in &mut requests {
        request.apply(|request| Ok(request.erase()))?;
    }
    unit.save_all(&mut requests).await?;

    unit.forget(requests.iter().map(|request| &**request))
        .await?;
    unit.forget([holder]).await?;
    erase_release_notes(unit, holder.id).await?;
    unit.forget_import_details().await?;
    unit.redact(&[state.employee_id], &state.redaction()).await
}
