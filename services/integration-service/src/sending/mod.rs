//! Sending webhooks. Each endpoint that has something due gets a sender of its own, so that none waits for another.

mod courier;
mod resolver;
mod sender;
mod verdict;

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use service_host::{Background, Scheduler};
use shared_kernel::{Backoff, CancellationToken, Task};
use tokio::{sync::Semaphore, task::JoinSet, time::sleep};
use unit_of_work::Result;

use self::sender::{Sender, Shared};
pub use self::{
    courier::{Courier, Letter},
    sender::FRESH_FOR,
};
use crate::db::{deliveries, producers};

const POLL: Duration = Duration::from_millis(200);
/// Senders that use the database at once. The rest of the pool is left to requests and handlers.
const ROUNDS_AT_ONCE: usize = 4;
const LONGEST_WAIT_FOR_CHECKS: TimeDelta = TimeDelta::seconds(5);
/// A first check may be followed at once by the one that shows what was lost.
const AFTER_THE_CHECKS: TimeDelta = TimeDelta::seconds(1);

pub fn start(background: &mut Background, courier: Arc<Courier>, backoff: Backoff) {
    let (scheduler, stopping) = (background.scheduler(), background.stopping());
    background.spawn("webhooks", move |task: Task| {
        dispatch(Arc::new(Shared {
            scheduler,
            courier,
            backoff,
            task,
            stopping,
            rounds: Semaphore::new(ROUNDS_AT_ONCE),
            waiting_rounds: Semaphore::new(1),
        }))
    });
}

async fn dispatch(shared: Arc<Shared>) {
    let Shared { scheduler, task, stopping, .. } = &*shared;
    let mut senders = JoinSet::new();
    let work = async {
        loop {
            while task.observe(await_checks(scheduler).await).is_none() {
                sleep(POLL).await;
            }
            while let Some(leases) = task.observe(deliveries::lease(scheduler.all_tenants()).await) {
                leases.into_iter().for_each(|lease| drop(senders.spawn(Sender::new(Arc::clone(&shared), lease).run())));
                while let Some(ended) = senders.try_join_next() {
                    ended.unwrap_or_else(|panic| task.stumbled(panic));
                }
                sleep(POLL).await;
            }
            sleep(POLL).await;
        }
    };
    CancellationToken::run_until_cancelled(stopping, work).await;
    while senders.join_next().await.is_some() {}
}

/// A database that has just been reached may be a restored one, and only the producers' checks can tell.
/// A producer that is away must not stop the webhooks, so the wait is short.
async fn await_checks(scheduler: &Scheduler) -> Result<()> {
    let mut reached_at: Option<DateTime<Utc>> = None;
    loop {
        let producers::Checks { now, all_since } = producers::checks(scheduler.all_tenants()).await?;
        let reached_at = *reached_at.get_or_insert(now);
        // The checks may have come just before this first look.
        let are_in = |since: DateTime<Utc>| {
            since > reached_at - AFTER_THE_CHECKS && now > since.max(reached_at) + AFTER_THE_CHECKS
        };
        if all_since.is_none_or(are_in) || now > reached_at + LONGEST_WAIT_FOR_CHECKS {
            return Ok(());
        }
        sleep(POLL).await;
    }
}
