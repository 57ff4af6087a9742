//! Incoming events, each of which brings an employee's state.

use std::collections::{HashMap, HashSet};

use contracts::employee::*;
use service_host::{Batch, Handlers, Unit};
use shared_kernel::Envelope;
use unit_of_work::Result;
use uuid::Uuid;

use crate::{
    db::{self, Context, custody},
    domain::{Asset, AssetRequest, Effects, EmployeeId, Holder, Kit, StarterKit},
    recovery::recovery,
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
        .recovering(recovery())
        .cleaning::<Asset>()
        .cleaning::<Holder>()
        .cleaning::<AssetRequest>()
        .cleaning::<StarterKit>()
}

/// One event, with the unit that signs what follows from it.
struct News {
    unit: Unit,
    state: EmployeeState,
    version: i64,
    cause: Uuid,
    is_republished: bool,
}

fn follow<E: EmployeeEvent>(batch: Batch<E>) -> impl Future<Output = Result<()>> + use<E> {
    let read = |(unit, envelope): (Unit, Envelope<E>)| News {
        unit,
        state: envelope.data.state().clone(),
        version: envelope.aggregate_version,
        cause: envelope.event_id,
        is_republished: envelope.republished.is_some(),
    };
    follow_all(batch.into_iter().map(read).collect())
}

/// In rounds, since a person's next event must meet what their last one saved.
async fn follow_all(all: Vec<News>) -> Result<()> {
    let context = Context::open(&all[0].unit).await?;
    let mut rest = Vec::from_iter(&all);
    while !rest.is_empty() {
        let mut people = HashSet::new();
        let round =
            Vec::from_iter(rest.extract_if(.., |news| people.insert(news.state.employee_id)));
        follow_each(&context, &round).await?;
    }
    Ok(())
}

/// Each piece of news is of another person.
async fn follow_each(context: &Context<'_>, round: &[&News]) -> Result<()> {
    let unit = context.0;
    let known = unit
        .lock_each::<Holder>(
            round
                .iter()
                .map(|news| EmployeeId::from_uuid(news.state.employee_id)),
        )
        .await?;
    let mut known: HashMap<Uuid, _> = known
        .into_iter()
        .map(|holder| (holder.id.uuid(), holder))
        .collect();
    let mut holders = Vec::new();
    let mut outcomes = Vec::new();
    for &news in round {
        let before = known.remove(&news.state.employee_id);
        let is_new = before.is_none();
        let was_erased = before.as_ref().is_some_and(|holder| holder.erased);
        let (mut holder, effects) = match before {
            None => Holder::first_heard(&news.state, news.version)?,
            Some(mut holder) => {
                match Holder::hear(&mut holder, &news.state, news.version, news.is_republished)? {
                    Some(effects) => (holder, effects),
                    None => continue,
                }
            }
        };
        news.unit.sign(&mut holder);
        holders.push(holder);
        outcomes.push((news, effects, is_new, was_erased));
    }
    unit.save_all(&mut holders).await?;

    let is_kit_due = outcomes
        .iter()
        .any(|(_, effects, ..)| effects.kit == Kit::Whole);
    let kit = if is_kit_due {
        db::starter_kit(unit).await?.categories
    } else {
        Vec::new()
    };
    let mut all_held = Vec::new();
    let mut all_requests = Vec::new();
    for (holder, &(news, effects, is_new, _)) in holders.iter().zip(&outcomes) {
        if effects == Effects::default() {
            continue;
        }
        let mut held = Vec::new();
        let mut requests = Vec::new();
        if !is_new {
            held = context.lock_assets_of(holder).await?;
            requests = context.lock_requests_of(holder).await?;
        }
        effects.apply(holder, &mut held, &mut requests, kit.clone(), news.cause)?;
        held.iter_mut().for_each(|asset| news.unit.sign(asset));
        requests
            .iter_mut()
            .for_each(|request| news.unit.sign(request));
        all_held.append(&mut held);
        all_requests.append(&mut requests);
    }
    unit.save_all(&mut all_held).await?;
    unit.save_all(&mut all_requests).await?;

    for (holder, (news, .., was_erased)) in holders.iter_mut().zip(outcomes) {
        Context(&news.unit).settle(holder).await?;
        if holder.erased && !was_erased {
            erase(&news.unit, holder, &news.state).await?;
        }
    }
    Ok(())
}

/// Custody stays, under the id.
async fn erase(unit: &Unit, holder: &Holder, state: &EmployeeState) -> Result<()> {
    let mut requests = Context(unit).lock_requests_of(holder).await?;
    for request in &mut requests {
        request.apply(|request| Ok(request.erase()))?;
    }
    unit.save_all(&mut requests).await?;
    unit.forget(requests.iter().map(|request| &**request))
        .await?;
    unit.forget([holder]).await?;
    custody::forget_notes(unit, holder.id).await?;
    unit.forget_import_details().await?;
    unit.redact(&[state.employee_id], &state.redaction()).await
}
