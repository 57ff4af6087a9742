//! Gets events past an outside queue that will not take them.
//!
//! A broker rejects a publish if any queue bound to the event is full or down, but it does not say
//! which queue. To find out, the relay sends the event directly to the queue of each named
//! consumer. If they all accept it, the faulty queue belongs to someone else. The event then counts
//! as confirmed, and is marked as *bypassed* so that an operator can replay it to the outsider.
//!
//! An event with no named consumer is *unwanted*. Outsiders are its only readers, so it keeps
//! failing, unless it blocks a later event of its aggregate that a named consumer is owed.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use uuid::Uuid;

use super::context::Context;
use crate::{
    broker::{Outcome, Outgoing, Route},
    store::Settlement,
};

/// One wave. Its row ids, events and outcomes have the same indexes.
pub(super) struct Bypass<'a> {
    context: &'a Context,
    row_ids: &'a [Uuid],
    events: &'a [Outgoing],
}

/// The outcome of each event that a named consumer's queue did not take, by the event's index.
type DirectFailures = BTreeMap<usize, Outcome>;

impl<'a> Bypass<'a> {
    pub fn new(context: &'a Context, row_ids: &'a [Uuid], events: &'a [Outgoing]) -> Self {
        Self {
            context,
            row_ids,
            events,
        }
    }

    /// Turns outcomes into Confirmed where only an outside queue stands in the way, and notes those
    /// rows in the settlement.
    pub async fn run(&self, outcomes: &mut [Outcome], settlement: &mut Settlement) {
        let refused: Vec<usize> = (0..self.events.len())
            .filter(|&index| outcomes[index].blames_a_queue())
            .collect();
        if refused.is_empty() {
            return;
        }
        let blockers = self.find_unwanted_blockers(&refused).await;
        let mut direct_failures = self.send_to_named_queues(&refused).await;

        let mut bypassed = 0;
        for index in refused {
            let row_id = self.row_ids[index];
            if let Some(outcome) = direct_failures.remove(&index) {
                outcomes[index] = outcome;
            } else if self.is_unwanted(index) && !blockers.contains(&row_id) {
                // Silence counts as a refusal too, so that the row backs off and does not take the
                // relay's time from the rest.
                let reason = outcomes[index].error().unwrap_or_default().to_owned();
                outcomes[index] = Outcome::Refused(reason);
                settlement.unwanted.push(row_id);
            } else {
                outcomes[index] = Outcome::Confirmed;
                settlement.bypassed.push(row_id);
                bypassed += 1;
            }
        }

        if bypassed > 0 {
            metrics::counter!("outbox_bypassed_total").increment(bypassed);
            let part = self
                .context
                .relay_task
                .part("an outside queue refuses events");
            part.record_error(
                "it is full or down, so events were bypassed; \
                 it lacks them until they are replayed",
            );
        }
    }

    fn named_queues(&self, index: usize) -> impl Iterator<Item = &str> {
        self.context
            .outbox
            .queues_for(&self.events[index].message.kind)
    }

    fn is_unwanted(&self, index: usize) -> bool {
        self.named_queues(index).next().is_none()
    }

    async fn find_unwanted_blockers(&self, refused: &[usize]) -> Vec<Uuid> {
        let unwanted: Vec<Uuid> = refused
            .iter()
            .filter(|&&index| self.is_unwanted(index))
            .map(|&index| self.row_ids[index])
            .collect();
        if unwanted.is_empty() {
            return Vec::new();
        }
        match self.context.store.find_blockers(&unwanted).await {
            Ok(blockers) => blockers,
            Err(error) => {
                self.context
                    .relay_task
                    .part("bypassing")
                    .record_error(error);
                Vec::new()
            }
        }
    }

    async fn send_to_named_queues(&self, refused: &[usize]) -> DirectFailures {
        let mut indexes_by_queue: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for &index in refused {
            for queue in self.named_queues(index) {
                indexes_by_queue.entry(queue).or_default().push(index);
            }
        }
        let sends = indexes_by_queue
            .iter()
            .map(|(queue, indexes)| self.send_to_queue(queue, indexes));

        let mut failures = DirectFailures::new();
        for (index, outcome) in join_all(sends).await.into_iter().flatten() {
            // A refusal uses up one of the event's attempts, so it outranks an interruption.
            if !matches!(failures.get(&index), Some(Outcome::Refused(_))) {
                failures.insert(index, outcome);
            }
        }
        failures
    }

    async fn send_to_queue(&self, queue: &str, indexes: &[usize]) -> DirectFailures {
        let mut events = Vec::with_capacity(indexes.len());
        for &index in indexes {
            let message = self.events[index].message.clone();
            events.push(Outgoing::new(Route::Queue(queue.to_owned()), message));
        }
        let outcomes = self.context.publish_events(&events).await;

        let is_silent = |outcome: &Outcome| matches!(outcome, Outcome::QueueSilent(_));
        if outcomes.iter().all(is_silent) {
            self.context.queues.suspend(queue);
        }

        let mut failures = DirectFailures::new();
        for (&index, outcome) in indexes.iter().zip(outcomes) {
            let naming_the_queue = match outcome {
                Outcome::Confirmed => continue,
                Outcome::Returned => Outcome::Refused(format!(
                    "{queue}: the broker returned it: there is no such queue"
                )),
                Outcome::Refused(reason) | Outcome::QueueRefused(reason) => {
                    Outcome::Refused(format!("{queue}: {reason}"))
                }
                Outcome::Interrupted(reason) | Outcome::QueueSilent(reason) => {
                    Outcome::Interrupted(format!("{queue}: {reason}"))
                }
            };
            failures.insert(index, naming_the_queue);
        }
        failures
    }
}
