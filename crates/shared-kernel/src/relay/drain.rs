//! The loop that claims: woken by a commit or by the poll, with a few batches in flight.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    task::JoinSet,
    time::{Instant, MissedTickBehavior, interval, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::Relay;
use crate::{LinkState, backoff::Backoff, store::Claim};

/// Two batches are with the broker while the next is claimed and the last is settled.
const BATCHES_IN_FLIGHT: usize = 4;

impl Relay {
    pub(super) async fn drain(self: &Arc<Self>, stop: &CancellationToken) {
        let mut poll = interval(self.options.poll_interval.max(Duration::from_millis(1)));
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut batches = JoinSet::new();
        let mut retries = FuturesUnordered::new();
        let (mut wanted, mut not_before, mut failures) = (true, Instant::now(), 0);
        loop {
            let due = async {
                // A timer that has already passed would still wait for its millisecond tick.
                if not_before > Instant::now() {
                    sleep_until(not_before).await;
                }
            };
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(finished) = batches.join_next() => {
                    let waits: Vec<Duration> = finished.unwrap_or_default();
                    wanted |= waits.contains(&Duration::ZERO);
                    retries.extend(waits.into_iter().filter(|wait| !wait.is_zero()).map(sleep));
                }
                _ = poll.tick() => {
                    stop.run_until_cancelled(self.reclaim()).await;
                    poll.reset();
                    wanted = true;
                }
                () = self.outbox.woken(), if !wanted => wanted = true,
                Some(()) = retries.next() => wanted = true,
                () = due, if wanted && batches.len() < BATCHES_IN_FLIGHT => match self.claim(stop).await {
                    Some(claim) => {
                        (wanted, not_before, failures) = (claim.more, Instant::now() + linger(&claim), 0);
                        if !claim.messages.is_empty() {
                            batches.spawn(Arc::clone(self).send(claim, stop.clone()));
                        }
                    }
                    None => {
                        failures += 1;
                        not_before = Instant::now() + Backoff::RECONNECT.after(failures);
                    }
                },
            }
        }
        while batches.join_next().await.is_some() {}
    }

    /// Claims nothing unless the broker is ready, so that an outage leaves rows Pending.
    async fn claim(&self, stop: &CancellationToken) -> Option<Claim> {
        if let Err(error) = stop.run_until_cancelled(self.broker.prepare(&self.queues)).await? {
            self.status.broker_failed("relay", &error);
            return None;
        }
        let claim = self.store.claim(self.options.batch_size.max(1)).await;
        self.status.set("relay", LinkState::Running, claim.as_ref().err());
        claim.ok()
    }

    async fn reclaim(&self) {
        // The claim that follows reports a database that is away.
        if let Ok(rows @ 1..) = self.store.reclaim(self.options.claim_timeout).await {
            metrics::counter!("outbox_reclaimed_total").increment(rows);
            tracing::warn!(rows, "took back expired claims");
        }
    }
}

/// Lets commits gather when they come faster than about one a millisecond: many small claims would take
/// the database's time from the writers. At lower rates, and behind a backlog, there is no pause.
fn linger(claim: &Claim) -> Duration {
    if claim.more {
        Duration::ZERO
    } else {
        Duration::from_millis(claim.messages.len().saturating_sub(2).min(25) as u64)
    }
}
