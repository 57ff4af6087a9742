//! The task that starts a sender for each endpoint that has something due.

use std::{sync::Arc, time::Duration};

use service_host::{Background, Scheduler};
use shared_kernel::{Backoff, Task};
use tokio::{sync::Semaphore, task::JoinSet, time::sleep};
use unit_of_work::Result;

use super::{
    http_client::HttpClient,
    sender::{Sender, SenderContext},
};
use crate::{
    confirmation::Confirmation,
    webhooks::queries::leases::{Lease, lease_due_endpoints},
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Senders that use the database at once. The rest of the pool is left to requests and handlers.
const MAX_CONCURRENT_ROUNDS: usize = 4;

pub fn start(
    background: &mut Background,
    client: Arc<HttpClient>,
    confirmation: Arc<Confirmation>,
    backoff: Backoff,
) {
    let scheduler = background.scheduler();
    let stopping = background.stopping();
    background.spawn("webhooks", move |task: Task| {
        let context = SenderContext {
            scheduler,
            client,
            backoff,
            task,
            stopping,
            round_permits: Semaphore::new(MAX_CONCURRENT_ROUNDS),
            blocked_round_permits: Semaphore::new(1),
        };
        run(Arc::new(context), confirmation)
    });
}

async fn run(context: Arc<SenderContext>, confirmation: Arc<Confirmation>) {
    let mut senders = JoinSet::new();
    let work = dispatch(&context, &confirmation, &mut senders);
    context.stopping.run_until_cancelled(work).await;

    // The senders see the stop too, and store what they have sent.
    while senders.join_next().await.is_some() {}
}

async fn dispatch(
    context: &Arc<SenderContext>,
    confirmation: &Confirmation,
    senders: &mut JoinSet<()>,
) {
    loop {
        let leases = lease_if_confirmed(&context.scheduler, confirmation).await;
        for lease in context.task.observe(leases).unwrap_or_default() {
            senders.spawn(Sender::new(Arc::clone(context), lease).run());
        }

        while let Some(ended) = senders.try_join_next() {
            if let Err(panic) = ended {
                context.task.record_error(panic);
            }
        }
        sleep(POLL_INTERVAL).await;
    }
}

async fn lease_if_confirmed(
    scheduler: &Scheduler,
    confirmation: &Confirmation,
) -> Result<Vec<Lease>> {
    if !confirmation.was_given() {
        return Ok(Vec::new());
    }
    let leases = lease_due_endpoints(scheduler.all_tenants()).await?;

    // The database may have been restored since it was confirmed. The leases then run out unused.
    if !leases.is_empty() && !confirmation.holds().await? {
        return Ok(Vec::new());
    }
    Ok(leases)
}
