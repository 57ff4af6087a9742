//! Publishes one claim, and writes down what became of each row.
//!
//! An aggregate's events must reach the broker in order, so a row may go only after the row before
//! it was confirmed. The claim is therefore published in *waves*: the first holds each aggregate's
//! first row, the second each one's second row, and so on. The rows A1, A2, B1, A3, B2 go out as
//! (A1, B1), (A2, B2) and (A3). If A1 fails, A2 and A3 are left out, and B goes on.
//!
//! At the end one settlement stores all results. Rows that were not tried become Pending again.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{batch_limit::BatchLimit, bypass::Bypass, context::Context};
use crate::{
    backoff::Backoff,
    broker::Outcome,
    clock,
    error::storable,
    store::{Claim, Failure, OutboxMessage, Settlement},
};

pub(super) struct Batch {
    context: Arc<Context>,
    stop: CancellationToken,
    settlement: Settlement,

    /// The aggregates in which a row has failed, so that their later rows must wait.
    blocked_aggregates: HashSet<Uuid>,
    publish_latency: metrics::Histogram,
}

/// What is still needed of a row once its payload has gone into a message.
struct SentRow {
    id: Uuid,
    aggregate_id: Uuid,
    earlier_refusals: u32,
}

/// Whether the connection lasted through a wave.
#[derive(PartialEq)]
enum WaveEnd {
    Complete,
    Interrupted,
}

impl Batch {
    pub fn new(context: Arc<Context>, stop: CancellationToken) -> Self {
        Self {
            context,
            stop,
            settlement: Settlement::default(),
            blocked_aggregates: HashSet::new(),
            publish_latency: metrics::histogram!("outbox_publish_latency_seconds"),
        }
    }

    /// Gives the delays after which a claim will find rows that this batch left behind.
    pub async fn send(mut self, claim: Claim, limit: Arc<BatchLimit>) -> Vec<Duration> {
        let lease = self.context.options.claim_timeout;
        let expiry = Instant::now() + lease;
        // Results that come after the lease are void, so waves that used all of it would be sent
        // again for ever.
        let last_wave_by = expiry - lease / 2;
        let claimed_rows = claim.messages.len();

        for mut wave in split_into_waves(claim.messages) {
            wave.retain(|row| !self.blocked_aggregates.contains(&row.aggregate_id));
            self.fail_undeliverable(&mut wave);
            if wave.is_empty() {
                break;
            }
            let end = self.publish_wave(wave).await;
            if end == WaveEnd::Interrupted
                || self.stop.is_cancelled()
                || Instant::now() >= last_wave_by
            {
                break;
            }
        }

        self.report_results();
        let has_unblocked_rows = self.settle(claim.id, expiry).await;
        limit.record_batch(claimed_rows, last_wave_by, lease);

        let mut delays = Vec::new();
        if has_unblocked_rows {
            delays.push(Duration::ZERO);
        }
        let failures = self.settlement.failed.iter();
        let backoffs = failures.filter_map(|failure| failure.retry_in);
        delays.extend(backoffs.clone().min());
        delays.extend(backoffs.max());
        delays
    }

    /// Takes out the rows that are owed to a queue which is out of use. If they were sent now, they
    /// would miss that queue.
    fn fail_undeliverable(&mut self, wave: &mut Vec<OutboxMessage>) {
        let Context {
            outbox,
            queues,
            options,
            ..
        } = &*self.context;
        if queues.are_all_in_use() {
            return;
        }
        for row in std::mem::take(wave) {
            let Some(missing) = queues.first_missing(outbox.queues_for(&row.event_type)) else {
                wave.push(row);
                continue;
            };
            let retry_in = (missing.since.elapsed() / 4)
                .max(options.retry_base)
                .min(options.retry_max);
            let error = format!(
                "it is owed to {}, which cannot be declared or has no leader",
                missing.name
            );
            self.blocked_aggregates.insert(row.aggregate_id);
            self.settlement.failed.push(Failure {
                id: row.id,
                error: storable(&error),
                refused: false,
                retry_in: Some(retry_in),
            });
        }
    }

    async fn publish_wave(&mut self, wave: Vec<OutboxMessage>) -> WaveEnd {
        let row_ids: Vec<Uuid> = wave.iter().map(|row| row.id).collect();
        let mut rows = Vec::with_capacity(wave.len());
        let mut events = Vec::with_capacity(wave.len());
        for row in wave {
            rows.push(SentRow {
                id: row.id,
                aggregate_id: row.aggregate_id,
                earlier_refusals: row.refusals.unsigned_abs(),
            });
            events.push(self.context.outbox.address_to_topic(row));
        }

        let mut outcomes = self.context.publish_events(&events).await;
        Bypass::new(&self.context, &row_ids, &events)
            .run(&mut outcomes, &mut self.settlement)
            .await;
        let end = self.report_interruption(&outcomes);

        let now = clock::now();
        for ((row, event), outcome) in rows.iter().zip(&events).zip(&outcomes) {
            let Some(error) = outcome.error() else {
                let latency = (now - event.message.timestamp).to_std().unwrap_or_default();
                self.publish_latency.record(latency);
                self.settlement.confirmed.push(row.id);
                continue;
            };
            let failure = self.failure(row, outcome, error);
            if failure.retry_in.is_none() {
                tracing::error!(
                    event_id = %event.message.id,
                    error = failure.error,
                    "dead-lettered an event"
                );
            }
            self.blocked_aggregates.insert(row.aggregate_id);
            self.settlement.failed.push(failure);
        }
        end
    }

    /// Decides when a row is tried again. Only a refusal counts towards its attempts.
    fn failure(&self, row: &SentRow, outcome: &Outcome, error: &str) -> Failure {
        let options = &self.context.options;
        let refused = !outcome.is_unknown();
        let refusals = row.earlier_refusals + u32::from(refused);
        let is_dead_letter =
            refused && options.max_attempts != 0 && refusals >= options.max_attempts;

        let cause = if refused { "refused" } else { "interrupted" };
        metrics::counter!("outbox_publish_failures_total", "cause" => cause).increment(1);
        metrics::counter!("outbox_dead_lettered_total").increment(is_dead_letter.into());

        let backoff = Backoff {
            base: options.retry_base,
            max: options.retry_max,
        };
        Failure {
            id: row.id,
            error: storable(error),
            refused,
            retry_in: (!is_dead_letter).then(|| backoff.after(refusals)),
        }
    }

    /// Shows a relay that can connect and cannot publish. A refusal needs no such report, since it
    /// shows in its row.
    fn report_interruption(&self, outcomes: &[Outcome]) -> WaveEnd {
        let part = self.context.relay_task.part("publishing");
        let unknown = outcomes.iter().find(|outcome| outcome.is_unknown());
        let Some(error) = unknown.and_then(Outcome::error) else {
            part.succeeded();
            return WaveEnd::Complete;
        };

        // The failure must expire by itself, because another replica may send the rows and leave
        // this one nothing to succeed at.
        let options = &self.context.options;
        part.failed_for(
            options.retry_base.saturating_add(options.claim_timeout),
            error,
        );
        WaveEnd::Interrupted
    }

    fn report_results(&self) {
        let Settlement {
            confirmed, failed, ..
        } = &self.settlement;
        metrics::counter!("outbox_published_total").increment(confirmed.len() as u64);
        if let Some(refusal) = failed.iter().find(|failure| failure.refused) {
            let part = self.context.relay_task.part("the broker refuses events");
            part.record_error(&refusal.error);
        }
    }

    /// Keeps trying while the lease runs, since results that are not written become duplicates.
    /// True if rows that were waiting may be claimable now.
    async fn settle(&self, claim_id: Uuid, expiry: Instant) -> bool {
        let task = &self.context.relay_task;
        let mut failures = 0;
        loop {
            let error = match self.context.store.settle(claim_id, &self.settlement).await {
                Ok(settled) => return settled.unblocked,
                Err(error) => error,
            };
            if self.stop.is_cancelled() || Instant::now() >= expiry {
                task.part("a claim will expire and be sent again")
                    .record_error(error);
                return false;
            }
            task.part("settling a claim").record_error(error);
            failures += 1;
            sleep(Backoff::RECONNECT.after(failures)).await;
        }
    }
}

/// Wave `n` holds each aggregate's `n`-th row.
fn split_into_waves(rows: Vec<OutboxMessage>) -> Vec<Vec<OutboxMessage>> {
    let mut waves: Vec<Vec<OutboxMessage>> = Vec::new();
    let mut next_waves: HashMap<Uuid, usize> = HashMap::with_capacity(rows.len());
    for row in rows {
        let next_wave = next_waves.entry(row.aggregate_id).or_default();
        if *next_wave == waves.len() {
            waves.push(Vec::new());
        }
        waves[*next_wave].push(row);
        *next_wave += 1;
    }
    waves
}
