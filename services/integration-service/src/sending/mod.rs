//! Sending webhooks. Each endpoint that has something due gets a sender of its own, so that none
//! waits for another.

mod courier;
mod resolver;
mod sender;
mod verdict;

use std::{sync::Arc, time::Duration};

use service_host::{Background, Scheduler};
use shared_kernel::{Backoff, CancellationToken, Task};
use tokio::{sync::Semaphore, task::JoinSet, time::sleep};
use unit_of_work::Result;

use self::sender::{Sender, Shared};
pub use self::{
    courier::{Address, Courier, Letter},
    sender::FRESH_FOR,
};
use crate::{
    confirmation::Confirmation,
    db::deliveries::{self, Lease},
};

const POLL: Duration = Duration::from_millis(200);
/// Senders that use the database at once. The rest of the pool is left to requests and handlers.
const ROUNDS_AT_ONCE: usize = 4;

pub fn start(
    background: &mut Background,
    courier: Arc<Courier>,
    confirmation: Arc<Confirmation>,
    backoff: Backoff,
) {
    let scheduler = background.scheduler();
    let stopping = background.stopping();
    background.spawn("webhooks", move |task: Task| {
        let rounds = Semaphore::new(ROUNDS_AT_ONCE);
        let waiting_rounds = Semaphore::new(1);
        dispatch(
            Arc::new(Shared {
                scheduler,
                courier,
                backoff,
                task,
                stopping,
                rounds,
                waiting_rounds,
            }),
            confirmation,
        )
    });
}

async fn dispatch(shared: Arc<Shared>, confirmation: Arc<Confirmation>) {
    let Shared {
        scheduler,
        task,
        stopping,
        ..
    } = &*shared;
    let mut senders = JoinSet::new();
    let work = async {
        loop {
            for lease in task
                .observe(lease_due(scheduler, &confirmation).await)
                .into_iter()
                .flatten()
            {
                senders.spawn(Sender::new(Arc::clone(&shared), lease).run());
            }
            while let Some(ended) = senders.try_join_next() {
                ended.unwrap_or_else(|panic| task.stumbled(panic));
            }
            sleep(POLL).await;
        }
    };
    CancellationToken::run_until_cancelled(stopping, work).await;
    while senders.join_next().await.is_some() {}
}

/// The database may have been restored since it was confirmed, so that is checked before any sender
/// starts. The leases then run out unused.
async fn lease_due(scheduler: &Scheduler, confirmation: &Confirmation) -> Result<Vec<Lease>> {
    if !confirmation.was_given() {
        return Ok(Vec::new());
    }
    let leases = deliveries::lease(scheduler.all_tenants()).await?;
    Ok(if leases.is_empty() || confirmation.holds().await? {
        leases
    } else {
        Vec::new()
    })
}
