//! Publishes one claim in waves, and writes down what became of each row.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Relay;
use crate::{
    backoff::Backoff,
    broker::{Outcome, Outgoing},
    error::storable,
    store::{Claim, Failure, OutboxMessage, Settlement},
};

impl Relay {
    /// Returns the waits after which a claim will find rows that this batch left behind.
    pub(super) async fn send(
        self: Arc<Self>,
        claim: Claim,
        stop: CancellationToken,
    ) -> Vec<Duration> {
        let expiry = Instant::now() + self.options.claim_timeout;
        // Results that come after the lease are void, so waves that used all of it would be sent
        // again for ever.
        let last_wave_by = expiry - self.options.claim_timeout / 2;
        let mut settlement = Settlement::default();
        let claimed = claim.messages.len();
        let mut held = HashSet::<Uuid>::new();
        let publish_latency = metrics::histogram!("outbox_publish_latency_seconds");
        for mut wave in waves(claim.messages) {
            wave.retain(|row| !held.contains(&row.aggregate_id));
            for (row, failure) in self.take_undeliverable(&mut wave) {
                held.insert(row.aggregate_id);
                settlement.failed.push(failure);
            }
            if wave.is_empty() {
                break;
            }
            let ids: Vec<_> = wave.iter().map(|row| row.id).collect();
            let rows: Vec<_> = wave
                .iter()
                .map(|row| (row.id, row.aggregate_id, row.refusals))
                .collect();
            let batch: Vec<_> = wave
                .into_iter()
                .map(|row| self.outbox.outgoing(row, None))
                .collect();
            let mut outcomes = self.publish(&batch).await;
            self.bypass(&ids, &batch, &mut outcomes, &mut settlement)
                .await;
            let interrupted = self.tell_interruption(&outcomes);
            let now = crate::clock::now();
            for (((id, aggregate, refusals), sent), outcome) in
                rows.into_iter().zip(&batch).zip(outcomes)
            {
                if let Some(failure) = self.failure(id, refusals, &outcome) {
                    if failure.retry_in.is_none() {
                        tracing::error!(event_id = %sent.message.id, error = failure.error, "dead-lettered an event");
                    }
                    held.insert(aggregate);
                    settlement.failed.push(failure);
                } else {
                    publish_latency
                        .record((now - sent.message.timestamp).to_std().unwrap_or_default());
                    settlement.confirmed.push(id);
                }
            }
            if interrupted || stop.is_cancelled() || Instant::now() >= last_wave_by {
                break;
            }
        }
        metrics::counter!("outbox_published_total").increment(settlement.confirmed.len() as u64);
        if let Some(failure) = settlement.failed.iter().find(|failure| failure.refused) {
            self.task
                .part("the broker refuses events")
                .stumbled(&failure.error);
        }
        let retries = || {
            settlement
                .failed
                .iter()
                .filter_map(|failure| failure.retry_in)
        };
        let unblocked = self.settle(claim.id, &settlement, expiry, &stop).await;
        self.note_pace(claimed, last_wave_by);
        unblocked
            .then_some(Duration::ZERO)
            .into_iter()
            .chain(retries().min())
            .chain(retries().max())
            .collect()
    }

    /// Batches that outlast their lease would be sent again for ever, and keep the broker as slow
    /// as it is.
    fn note_pace(&self, rows: usize, due: Instant) {
        let now = Instant::now();
        if now >= due {
            self.timely_rows
                .fetch_min(rows.div_ceil(2), Ordering::Relaxed);
        } else if now + self.options.claim_timeout / 4 < due {
            self.timely_rows.fetch_max(rows * 2, Ordering::Relaxed);
        }
    }

    /// A refusal shows in its row. This is what shows a relay that can connect and cannot publish.
    fn tell_interruption(&self, outcomes: &[Outcome]) -> bool {
        let part = self.task.part("publishing");
        let reason = outcomes
            .iter()
            .find(|outcome| outcome.is_unknown())
            .and_then(Outcome::error);
        // Another replica may send the rows, and leave this one nothing to succeed at.
        let lapse = self
            .options
            .retry_base
            .saturating_add(self.options.claim_timeout);
        reason.map_or_else(|| part.succeeded(), |reason| part.failed_for(lapse, reason));
        reason.is_some()
    }

    /// Takes out the rows that are owed to a queue which is out of use. Sent now, they would pass
    /// it by.
    fn take_undeliverable(&self, wave: &mut Vec<OutboxMessage>) -> Vec<(OutboxMessage, Failure)> {
        let mut taken = Vec::new();
        if self.queues.are_all_in_use() {
            return taken;
        }
        for row in std::mem::take(wave) {
            let Some((queue, missing_for)) = self
                .queues
                .missing_among(self.outbox.queues_for(&row.event_type))
            else {
                wave.push(row);
                continue;
            };
            let retry_in = Some(
                (missing_for / 4)
                    .max(self.options.retry_base)
                    .min(self.options.retry_max),
            );
            let error = storable(&format!(
                "it is owed to {queue}, which cannot be declared or has no leader"
            ));
            let failure = Failure {
                id: row.id,
                error,
                refused: false,
                retry_in,
            };
            taken.push((row, failure));
        }
        taken
    }

    /// A return may only mean that someone deleted a queue, so it counts once the queues were
    /// declared anew.
    pub(super) async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let mut outcomes = self.broker.publish(batch).await;
        let returned: Vec<usize> = (0..outcomes.len())
            .filter(|&index| outcomes[index] == Outcome::Returned)
            .collect();
        if !returned.is_empty() {
            let again: Vec<_> = returned.iter().map(|&index| batch[index].clone()).collect();
            let second = match self.queues.declare().await {
                Ok(()) => self.broker.publish(&again).await,
                Err(error) => vec![Outcome::Interrupted(error.to_string()); again.len()],
            };
            for (index, outcome) in returned.into_iter().zip(second) {
                outcomes[index] = outcome;
            }
        }
        outcomes
    }

    fn failure(&self, id: Uuid, earlier_refusals: i32, outcome: &Outcome) -> Option<Failure> {
        let error = outcome.error()?;
        let refused = !outcome.is_unknown();
        let refusals = earlier_refusals.unsigned_abs() + u32::from(refused);
        let dead =
            refused && self.options.max_attempts != 0 && refusals >= self.options.max_attempts;
        let cause = if refused { "refused" } else { "interrupted" };
        metrics::counter!("outbox_publish_failures_total", "cause" => cause).increment(1);
        metrics::counter!("outbox_dead_lettered_total").increment(dead.into());
        let backoff = Backoff {
            base: self.options.retry_base,
            max: self.options.retry_max,
        };
        Some(Failure {
            id,
            error: storable(error),
            refused,
            retry_in: (!dead).then(|| backoff.after(refusals)),
        })
    }

    /// Keeps trying while the lease runs: results that are not written become duplicates.
    async fn settle(
        &self,
        claim: Uuid,
        settlement: &Settlement,
        expiry: Instant,
        stop: &CancellationToken,
    ) -> bool {
        for failures in 1.. {
            match self.store.settle(claim, settlement).await {
                Ok(settled) => return settled.unblocked,
                Err(error) if stop.is_cancelled() || Instant::now() >= expiry => {
                    self.task
                        .part("a claim will expire and be sent again")
                        .stumbled(error);
                    break;
                }
                Err(error) => self.task.part("settling a claim").stumbled(error),
            }
            sleep(Backoff::RECONNECT.after(failures)).await;
        }
        false
    }
}

/// Wave `n` holds each aggregate's `n`-th row, so a row goes out only after the one before it was
/// confirmed.
fn waves(rows: Vec<OutboxMessage>) -> Vec<Vec<OutboxMessage>> {
    let mut waves: Vec<Vec<OutboxMessage>> = Vec::new();
    let mut seen: HashMap<Uuid, usize> = HashMap::with_capacity(rows.len());
    for row in rows {
        let position = seen.entry(row.aggregate_id).or_default();
        if *position == waves.len() {
            waves.push(Vec::new());
        }
        waves[*position].push(row);
        *position += 1;
    }
    waves
}
