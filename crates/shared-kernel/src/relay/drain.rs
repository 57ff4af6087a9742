//! The loop that claims: woken by a commit or by the poll, with a few batches in flight.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    task::JoinSet,
    time::{Instant, MissedTickBehavior, interval, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::Relay;
use crate::{backoff::Backoff, store::Claim};

/// Two batches are with the broker while the next is claimed and the last is settled.
const BATCHES_IN_FLIGHT: usize = 4;

impl Relay {
    pub(super) async fn drain(self: &Arc<Self>, stop: &CancellationToken) {
        let mut poll = interval(self.options.poll_interval.max(Duration::from_millis(1)));
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        stop.run_until_cancelled(self.unbind_at_start()).await;
        let mut batches = JoinSet::new();
        let mut retries = FuturesUnordered::new();
        let mut wanted = true;
        let mut not_before = Instant::now();
        let mut failures = 0;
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
                    let waits: Vec<Duration> = finished.inspect_err(|error| self.task.stumbled(error)).unwrap_or_default();
                    if waits.contains(&Duration::ZERO) {
                        // Rows that waited for this batch are a backlog, so nothing is gained by lingering.
                        (wanted, not_before) = (true, if failures == 0 { Instant::now() } else { not_before });
                    }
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
                    Some((claim, took)) => {
                        (wanted, not_before, failures) = (claim.more, Instant::now() + linger(&claim, took), 0);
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
    async fn claim(&self, stop: &CancellationToken) -> Option<(Claim, Duration)> {
        let prepared = stop.run_until_cancelled(self.queues.prepare()).await?;
        self.status
            .connected(&self.task.part("connecting"), prepared)?;
        let limit = self
            .options
            .batch_size
            .min(self.timely_rows.load(Ordering::Relaxed));
        let started = Instant::now();
        let claim = self
            .task
            .part("claiming")
            .observe(self.store.claim(limit.max(1)).await)?;
        Some((claim, started.elapsed()))
    }

    async fn reclaim(&self) {
        let part = self.task.part("taking back expired claims");
        match self.store.reclaim(self.options.claim_timeout).await {
            Err(error) => return part.failed(error),
            Ok(0) => {}
            Ok(rows) => {
                metrics::counter!("outbox_reclaimed_total").increment(rows);
                tracing::warn!(rows, "took back expired claims");
            }
        }
        // This runs with no broker too, so it is not the relay's success.
        part.withdraw();
    }
}

/// Lets commits gather when they come faster than about one a millisecond: many small batches would
/// take the database's and the consumers' time from the writers. Slow claims show a busy machine,
/// where that holds at lower rates too. Behind a backlog there is no pause.
fn linger(claim: &Claim, took: Duration) -> Duration {
    let for_each_row = took.clamp(Duration::from_millis(1), Duration::from_millis(4));
    if claim.more {
        Duration::ZERO
    } else {
        for_each_row * claim.messages.len().saturating_sub(2).min(25) as u32
    }
}
