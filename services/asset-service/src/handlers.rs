//! Incoming events. Every effect follows from the employee's newest state, not from the event's type,
//! so events may come twice, late or in any order.

use contracts::employee::*;
use service_host::{Handlers, Unit};
use shared_kernel::Envelope;
use unit_of_work::{Result, Tracked, text};

use crate::{
    db::{self, Context},
    domain::{Asset, AssetRequest, EmployeeId, Holder, RequestId},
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
}

fn follow<E: EmployeeEvent>(unit: Unit, envelope: Envelope<E>) -> impl Future<Output = Result<()>> + use<E> {
    follow_state(unit, envelope.data.state().clone(), envelope.aggregate_version, envelope.event_id)
}

async fn follow_state(unit: Unit, state: EmployeeState, version: i64, cause: uuid::Uuid) -> Result<()> {
    let context = Context::open(&unit).await?;
    let (before, mut holder) = match unit.try_lock::<Holder>(EmployeeId::from_uuid(state.employee_id)).await? {
        Some(holder) if holder.employee_version >= version => return Ok(()),
        Some(mut holder) => {
            let before = Holder::clone(&holder);
            holder.apply(|holder| Ok(holder.follow(&state, version)))?;
            (Some(before), holder)
        }
        None => (None, Tracked::create(Holder::first_heard(&state, version))?),
    };
    unit.save(&mut holder).await?;

    let is_kit_due = holder.kit_employment > before.as_ref().map_or(0, |before| before.kit_employment);
    let mut assets = Vec::new();
    if let Some(before) = &before {
        if before.last_day != holder.last_day || is_kit_due {
            assets = context.lock_assets_of(&holder).await?;
            for asset in &mut assets {
                asset.apply(|asset| Ok(asset.agree_due_date(asset.agreed_due_on, &holder)))?;
            }
            unit.save_all(&mut assets).await?;
        }
        // A later employment shows that the one before it ended, even if that news never came.
        if !before.is_terminated && (holder.is_terminated || holder.employment > before.employment) {
            reject_requests(&context, &holder).await?;
        }
    }
    if is_kit_due {
        order_kit(&unit, &holder, &assets, cause).await?;
    }
    context.settle(&mut holder).await
}

async fn reject_requests(context: &Context<'_>, holder: &Holder) -> Result<()> {
    let mut requests = context.lock_pending_requests(holder).await?;
    for request in &mut requests {
        request.apply(|request| request.reject(Some("The employment ended.".to_owned())))?;
    }
    context.0.save_all(&mut requests).await
}

async fn order_kit(unit: &Unit, holder: &Holder, held: &[Tracked<Asset>], cause: uuid::Uuid) -> Result<()> {
    let mut requests = Vec::new();
    for category in db::starter_kit(unit).await?.categories {
        let key = text::key(&category);
        if !held.iter().any(|asset| asset.category_key == key) {
            let request =
                AssetRequest::raise(RequestId::derived(cause, &key), holder, category, Some("Starter kit".to_owned()));
            requests.push(Tracked::create(request)?);
        }
    }
    unit.save_all(&mut requests).await
}
