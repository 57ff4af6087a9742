//! Gets events past an outside queue that will not take them.
//!
//! A broker says only that some queue refused. Asking the named consumers' queues one by one shows
//! whether it was one of theirs.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use uuid::Uuid;

use super::Relay;
use crate::{
    broker::{Outcome, Outgoing, Route},
    store::Settlement,
};

impl Relay {
    /// Turns a wave's outcomes into Confirmed where only an outside queue stands in the way, and
    /// notes those rows.
    pub(super) async fn bypass(
        &self,
        ids: &[Uuid],
        batch: &[Outgoing],
        outcomes: &mut [Outcome],
        noted: &mut Settlement,
    ) {
        let refused: Vec<usize> = (0..batch.len())
            .filter(|&place| outcomes[place].blames_a_queue())
            .collect();
        let mut owed: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for &place in &refused {
            self.outbox
                .queues_for(&batch[place].message.kind)
                .for_each(|queue| owed.entry(queue).or_default().push(place));
        }
        let is_unwanted = |place: &usize| {
            self.outbox
                .queues_for(&batch[*place].message.kind)
                .next()
                .is_none()
        };
        let unwanted: Vec<Uuid> = refused
            .iter()
            .copied()
            .filter(is_unwanted)
            .map(|place| ids[place])
            .collect();
        let holding_up = self.holding_up(&unwanted).await;

        let mut failed = BTreeMap::new();
        let direct = owed
            .iter()
            .map(|(queue, places)| self.send_directly(queue, places, batch));
        for (place, outcome) in join_all(direct).await.into_iter().flatten() {
            // A refusal is charged to the event, so it counts before a link that broke.
            if !matches!(failed.get(&place), Some(Outcome::Refused(_))) {
                failed.insert(place, outcome);
            }
        }
        let before = noted.bypassed.len();
        for place in refused {
            if let Some(outcome) = failed.remove(&place) {
                outcomes[place] = outcome;
            } else if is_unwanted(&place) && !holding_up.contains(&ids[place]) {
                // Silence counts as a refusal, so that it backs off and does not take the relay's
                // time from the rest.
                outcomes[place] =
                    Outcome::Refused(outcomes[place].error().unwrap_or_default().to_owned());
                noted.unwanted.push(ids[place]);
            } else {
                outcomes[place] = Outcome::Confirmed;
                noted.bypassed.push(ids[place]);
            }
        }
        if let events @ 1.. = noted.bypassed.len() - before {
            metrics::counter!("outbox_bypassed_total").increment(events as u64);
            let cause = "it is full or down, so events were bypassed; it lacks them until they are replayed";
            self.task
                .part("an outside queue refuses events")
                .stumbled(cause);
        }
    }

    async fn holding_up(&self, unwanted: &[Uuid]) -> Vec<Uuid> {
        if unwanted.is_empty() {
            return Vec::new();
        }
        let found = self.store.find_blockers(unwanted).await;
        found
            .inspect_err(|error| self.task.part("bypassing").stumbled(error))
            .unwrap_or_default()
    }

    /// Gives the places of the events that the queue did not take, each with an outcome that names
    /// it.
    async fn send_directly(
        &self,
        queue: &str,
        places: &[usize],
        batch: &[Outgoing],
    ) -> Vec<(usize, Outcome)> {
        let addressed = |&place: &usize| {
            Outgoing::new(Route::Queue(queue.to_owned()), batch[place].message.clone())
        };
        let outcomes = self
            .publish(&places.iter().map(addressed).collect::<Vec<_>>())
            .await;
        if outcomes
            .iter()
            .all(|outcome| outcome.is_unknown() && outcome.blames_a_queue())
        {
            self.queues.suspend(queue);
        }
        let named = |outcome| match outcome {
            Outcome::Confirmed => None,
            Outcome::Returned => Some(Outcome::Refused(format!(
                "{queue}: the broker returned it: there is no such queue"
            ))),
            Outcome::Refused(reason) | Outcome::QueueRefused(reason) => {
                Some(Outcome::Refused(format!("{queue}: {reason}")))
            }
            Outcome::Interrupted(reason) | Outcome::QueueSilent(reason) => {
                Some(Outcome::Interrupted(format!("{queue}: {reason}")))
            }
        };
        places
            .iter()
            .zip(outcomes)
            .filter_map(|(place, outcome)| Some((*place, named(outcome)?)))
            .collect()
    }
}
