//! The loop that claims rows, and keeps a few batches in flight.
//!
//! A claim becomes *wanted* when a commit in this process wakes the relay, at each poll, when a
//! failed row's backoff ends, and when the last claim or batch has left rows behind. A wanted claim
//! is made as soon as there is room for another batch, unless it must wait: after a failure for a
//! backoff, and after a small claim for a moment in which more commits can gather.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    task::{JoinError, JoinSet},
    time::{Instant, MissedTickBehavior, Sleep, interval, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{batch::Batch, batch_limit::BatchLimit, context::Context};
use crate::{backoff::Backoff, store::Claim};

/// Two batches are with the broker while the next is claimed and the last is settled.
const MAX_BATCHES_IN_FLIGHT: usize = 4;
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(1);

const MIN_LINGER_PER_ROW: Duration = Duration::from_millis(1);
const MAX_LINGER_PER_ROW: Duration = Duration::from_millis(4);
/// A claim of up to this many rows shows a quiet outbox, where latency matters most.
const ROWS_WITHOUT_LINGER: usize = 2;
const MAX_LINGER_ROWS: usize = 25;

pub(super) struct Drain<'a> {
    context: &'a Arc<Context>,
    limit: Arc<BatchLimit>,

    /// Each gives the delays after which a claim will find rows that it left behind.
    batches: JoinSet<Vec<Duration>>,
    retry_timers: FuturesUnordered<Sleep>,

    is_claim_wanted: bool,
    next_claim_at: Instant,
    failed_claims: u32,
}

struct TimedClaim {
    claim: Claim,
    took: Duration,
}

impl<'a> Drain<'a> {
    pub fn new(context: &'a Arc<Context>) -> Self {
        Self {
            context,
            limit: Arc::new(BatchLimit::unlimited()),
            batches: JoinSet::new(),
            retry_timers: FuturesUnordered::new(),
            is_claim_wanted: true,
            next_claim_at: Instant::now(),
            failed_claims: 0,
        }
    }

    /// Claims until `stop` is cancelled, and then waits for the batches in flight.
    pub async fn run(mut self, stop: &CancellationToken) {
        let mut poll = interval(self.context.options.poll_interval.max(MIN_POLL_INTERVAL));
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);

        loop {
            let may_claim = self.is_claim_wanted && self.batches.len() < MAX_BATCHES_IN_FLIGHT;
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(finished) = self.batches.join_next() => self.finish_batch(finished),
                _ = poll.tick() => {
                    stop.run_until_cancelled(self.reclaim()).await;
                    poll.reset();
                    self.is_claim_wanted = true;
                }
                () = self.context.outbox.woken(), if !self.is_claim_wanted => {
                    self.is_claim_wanted = true;
                }
                Some(()) = self.retry_timers.next() => self.is_claim_wanted = true,
                () = wait_until(self.next_claim_at), if may_claim => self.start_batch(stop).await,
            }
        }

        while self.batches.join_next().await.is_some() {}
    }

    async fn start_batch(&mut self, stop: &CancellationToken) {
        let Some(TimedClaim { claim, took }) = self.claim(stop).await else {
            self.failed_claims += 1;
            self.next_claim_at = Instant::now() + Backoff::RECONNECT.after(self.failed_claims);
            return;
        };
        self.failed_claims = 0;
        self.is_claim_wanted = claim.more;
        self.next_claim_at = Instant::now() + linger(&claim, took);

        if !claim.messages.is_empty() {
            let batch = Batch::new(Arc::clone(self.context), stop.clone());
            self.batches
                .spawn(batch.send(claim, Arc::clone(&self.limit)));
        }
    }

    fn finish_batch(&mut self, finished: Result<Vec<Duration>, JoinError>) {
        let delays = match finished {
            Ok(delays) => delays,
            Err(error) => return self.context.relay_task.record_error(error),
        };
        for delay in delays {
            if !delay.is_zero() {
                self.retry_timers.push(sleep(delay));
                continue;
            }
            // Rows that waited for this batch are a backlog, so nothing is gained by lingering.
            self.is_claim_wanted = true;
            if self.failed_claims == 0 {
                self.next_claim_at = Instant::now();
            }
        }
    }

    /// Claims nothing unless the broker is ready, so that an outage leaves rows Pending.
    async fn claim(&self, stop: &CancellationToken) -> Option<TimedClaim> {
        let context = self.context;
        let prepared = stop.run_until_cancelled(context.queues.prepare()).await?;
        let connecting = context.relay_task.part("connecting");
        context.status.observe_connection(&connecting, prepared)?;

        let max_rows = context.options.batch_size.min(self.limit.max_rows()).max(1);
        let started = Instant::now();
        let claimed = context.store.claim(max_rows).await;
        let claim = context.relay_task.part("claiming").observe(claimed)?;
        Some(TimedClaim {
            claim,
            took: started.elapsed(),
        })
    }

    async fn reclaim(&self) {
        let context = self.context;
        let part = context.relay_task.part("taking back expired claims");
        match context.store.reclaim(context.options.claim_timeout).await {
            Err(error) => return part.failed(error),
            Ok(0) => {}
            Ok(rows) => {
                metrics::counter!("outbox_reclaimed_total").increment(rows);
                tracing::warn!(rows, "took back expired claims");
            }
        }
        // This works with no broker too, so it does not count as the relay's success.
        part.clear_failure();
    }
}

/// Unlike `sleep_until`, it does not wait for the timer's next tick if the instant has passed.
async fn wait_until(instant: Instant) {
    if instant > Instant::now() {
        sleep_until(instant).await;
    }
}

/// How long to let commits gather before the next claim.
///
/// When they come faster than about one a millisecond, many small batches would take the database's
/// and the consumers' time from the writers. A slow claim shows a busy machine, where that holds at
/// lower rates too. Behind a backlog there is no pause.
fn linger(claim: &Claim, took: Duration) -> Duration {
    if claim.more {
        return Duration::ZERO;
    }
    let per_row = took.clamp(MIN_LINGER_PER_ROW, MAX_LINGER_PER_ROW);
    let rows = claim.messages.len().saturating_sub(ROWS_WITHOUT_LINGER);
    per_row * rows.min(MAX_LINGER_ROWS) as u32
}
