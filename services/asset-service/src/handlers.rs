//! Incoming events. Every effect follows from the employee's newest state, not from the event's type,
//! so events may come twice, late or in any order.

use std::collections::BTreeMap;

use contracts::employee::*;
use service_host::{Handlers, Unit};
use shared_kernel::Envelope;
use unit_of_work::{Result, TenantScope, Tracked, text};
use uuid::Uuid;

use crate::{
    db::{self, Context, request},
    domain::{Asset, AssetRequest, EmployeeId, Holder, HolderChange, RequestId},
    recovery::recovery,
};

const KIT: &str = "Starter kit";
const ENDED: &str = "The employment ended.";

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
        .recovering(recovery())
}

fn follow<E: EmployeeEvent>(unit: Unit, envelope: Envelope<E>) -> impl Future<Output = Result<()>> + use<E> {
    let (state, is_republished) = (envelope.data.state().clone(), envelope.republished.is_some());
    follow_state(unit, state, envelope.aggregate_version, envelope.event_id, is_republished)
}

async fn follow_state(unit: Unit, state: EmployeeState, version: i64, cause: Uuid, is_republished: bool) -> Result<()> {
    let context = Context::open(&unit).await?;
    let (before, mut holder) = match unit.try_lock::<Holder>(EmployeeId::from_uuid(state.employee_id)).await? {
        // Its state is stale, but the question whether they owe anything still stands.
        Some(mut holder) if holder.employee_version > version && is_republished && !holder.is_voided() => {
            holder.apply(|holder| {
                holder.reopen_clearance();
                Ok(HolderChange::EmployeeChanged)
            })?;
            return context.settle(&mut holder).await;
        }
        Some(holder) if holder.employee_version >= version => return Ok(()),
        Some(mut holder) => {
            let before = Holder::clone(&holder);
            holder.apply(|holder| {
                let change = holder.follow(&state, version);
                if is_republished && !state.is_voided() {
                    holder.reopen_clearance();
                }
                Ok(change)
            })?;
            (Some(before), holder)
        }
        None => (None, Tracked::create(Holder::first_heard(&state, version))?),
    };
    unit.save(&mut holder).await?;

    let is_kit_due = holder.kit_employment > before.as_ref().map_or(0, |before| before.kit_employment);
    let is_revived = state.kit_due && before.as_ref().is_some_and(|before| holder.is_revived_from(before));
    let mut assets = Vec::new();
    if let Some(before) = &before {
        if before.last_day != holder.last_day || is_kit_due || is_revived {
            assets = context.lock_assets_of(&holder).await?;
            for asset in &mut assets {
                asset.apply(|asset| Ok(asset.agree_due_date(asset.agreed_due_on, &holder)))?;
            }
            unit.save_all(&mut assets).await?;
        }
        // A later employment shows that the one before it ended, even if that news never came.
        if !before.is_terminated && (holder.is_terminated || holder.employment != before.employment) {
            reject_requests(&context, &holder).await?;
        }
    }
    if is_kit_due {
        order_kit(&unit, &holder, db::starter_kit(&unit).await?.categories, &assets, cause).await?;
    } else if is_revived {
        order_kit(&unit, &holder, cancelled_kit(&unit, &holder).await?, &assets, cause).await?;
    }
    context.settle(&mut holder).await
}

async fn reject_requests(context: &Context<'_>, holder: &Holder) -> Result<()> {
    let mut requests = context.lock_pending_requests(holder).await?;
    for request in &mut requests {
        request.apply(|request| request.reject(Some(ENDED.to_owned())))?;
    }
    context.0.save_all(&mut requests).await
}

/// The categories whose last request was the kit's, and was rejected only because the employment had ended.
async fn cancelled_kit(unit: &Unit, holder: &Holder) -> Result<Vec<String>> {
    let mut requests = unit.rows(request::Entity).filter(request::EMPLOYEE.is(holder.id)).all().await?;
    requests.sort_by_key(|request| request.created_at_utc);
    let last: BTreeMap<_, _> = requests.into_iter().map(|request| (text::key(&request.category), request)).collect();
    let is_cancelled =
        |request: &AssetRequest| request.note.as_deref() == Some(KIT) && request.reason.as_deref() == Some(ENDED);
    Ok(last.into_values().filter(is_cancelled).map(|request| request.category).collect())
}

async fn order_kit(
    unit: &Unit,
    holder: &Holder,
    categories: Vec<String>,
    held: &[Tracked<Asset>],
    cause: Uuid,
) -> Result<()> {
    let mut requests = Vec::new();
    for category in categories {
        let key = text::key(&category);
        if !held.iter().any(|asset| asset.category_key == key) {
            let request = AssetRequest::raise(RequestId::derived(cause, &key), holder, category, Some(KIT.to_owned()));
            requests.push(Tracked::create(request)?);
        }
    }
    unit.save_all(&mut requests).await
}
