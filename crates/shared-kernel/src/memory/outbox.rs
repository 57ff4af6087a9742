//! The outbox rules in their plainest form.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{MemoryStore, locked};
use crate::{
    Error,
    broker::Queue,
    receipt::Receipt,
    recovery::OutboxRecovery,
    store::{
        Binding, BindingStore, Claim, MAX_ROWS_PER_AGGREGATE, Marker, OutboxStore, ReceiptStore,
        Resend, Settled, Settlement, StagedMessage,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Pending,
    Processing { claim: Uuid, since: DateTime<Utc> },
    Failed { until: DateTime<Utc> },
    DeadLettered,
    Finished,
}

#[derive(Default)]
struct Asked {
    sent_at: DateTime<Utc>,
    unanswered: u32,
    lost_before: DateTime<Utc>,
}

#[derive(Default)]
pub(super) struct Table {
    rows: Vec<(StagedMessage, State)>,
    /// When each unreported delivery was last sent, by row and consumer.
    awaiting: BTreeMap<(usize, String), DateTime<Utc>>,
    reported: HashSet<(usize, String)>,
    markers: HashMap<String, Asked>,
    resends: Vec<Resend>,
    resends_leased_until: DateTime<Utc>,
    last_resend_id: i64,
    bindings: HashMap<Binding, DateTime<Utc>>,
}

impl Table {
    pub fn append(&mut self, rows: Vec<StagedMessage>) {
        let owed: HashSet<Uuid> = rows
            .iter()
            .filter(|row| !row.consumers.is_empty())
            .map(|row| row.message.aggregate_id)
            .collect();
        self.rows
            .extend(rows.into_iter().map(|row| (row, State::Pending)));
        self.hurry(|row| owed.contains(&row.message.aggregate_id));
    }

    fn is_holding_up(&self, index: usize) -> bool {
        let aggregate = self.rows[index].0.message.aggregate_id;
        let mut later = self.rows[index + 1..]
            .iter()
            .filter(|(row, _)| row.message.aggregate_id == aggregate);
        later.any(|(row, _)| !row.consumers.is_empty())
    }

    /// Makes each refused row that has no named consumer Pending, if it holds up one that has.
    fn hurry(&mut self, is_chosen: impl Fn(&StagedMessage) -> bool) {
        for index in 0..self.rows.len() {
            let (row, state) = &self.rows[index];
            let is_stuck = matches!(state, State::Failed { .. } | State::DeadLettered)
                && row.message.refusals > 0;
            if is_stuck && row.consumers.is_empty() && is_chosen(row) && self.is_holding_up(index) {
                self.rows[index].1 = State::Pending;
            }
        }
    }

    fn repair(&mut self, event_id: Uuid, repaired: State) -> bool {
        let is_stuck = |state: State| matches!(state, State::Failed { .. } | State::DeadLettered);
        let found = self
            .rows
            .iter_mut()
            .find(|(row, state)| row.message.event_id == event_id && is_stuck(*state));
        found
            .map(|(row, state)| (row.message.refusals, *state) = (0, repaired))
            .is_some()
    }
}

#[async_trait]
impl OutboxStore for MemoryStore {
    async fn claim(&self, limit: usize) -> Result<Claim, Error> {
        let mut claim = Claim {
            id: Uuid::now_v7(),
            ..Claim::default()
        };
        let now = Utc::now();
        let mut runs: HashMap<Uuid, usize> = HashMap::new();
        for (row, state) in locked(&self.tables)
            .outbox
            .rows
            .iter_mut()
            .filter(|(_, state)| *state != State::Finished)
        {
            let run = runs.entry(row.message.aggregate_id).or_default();
            let is_due = *state == State::Pending
                || matches!(*state, State::Failed { until } if until <= now);
            if is_due && *run < MAX_ROWS_PER_AGGREGATE && claim.messages.len() < limit {
                *run += 1;
                *state = State::Processing {
                    claim: claim.id,
                    since: now,
                };
                claim.messages.push(row.message.clone());
            } else {
                *run = MAX_ROWS_PER_AGGREGATE;
            }
        }
        claim.more = claim.messages.len() == limit;
        Ok(claim)
    }

    async fn settle(&self, claim_id: Uuid, settlement: &Settlement) -> Result<Settled, Error> {
        let table = &mut locked(&self.tables).outbox;
        let now = Utc::now();
        let mut rows = 0;
        for (index, (row, state)) in table.rows.iter_mut().enumerate() {
            if !matches!(*state, State::Processing { claim, .. } if claim == claim_id) {
                continue;
            }
            rows += 1;
            *state = if settlement.confirmed.contains(&row.message.id) {
                let owed = row
                    .consumers
                    .iter()
                    .map(|consumer| (index, consumer.clone()));
                table.awaiting.extend(
                    owed.filter(|key| !table.reported.contains(key))
                        .map(|key| (key, now)),
                );
                State::Finished
            } else if let Some(failure) = settlement
                .failed
                .iter()
                .find(|failure| failure.id == row.message.id)
            {
                row.message.refusals += i32::from(failure.refused);
                failure
                    .retry_in
                    .map_or(State::DeadLettered, |wait| State::Failed {
                        until: now + wait,
                    })
            } else {
                State::Pending
            };
        }
        table.hurry(|row| settlement.unwanted.contains(&row.message.id));
        Ok(Settled {
            rows,
            unblocked: rows > 0,
        })
    }

    async fn reclaim(&self, timeout: Duration) -> Result<u64, Error> {
        let table = &mut locked(&self.tables).outbox;
        let now = Utc::now();
        let states = table.rows.iter_mut().map(|(_, state)| state);
        let expired = states.filter(
            |state| matches!(state, State::Processing { since, .. } if *since + timeout <= now),
        );
        Ok(expired.map(|state| *state = State::Pending).count() as u64)
    }

    async fn replay(&self, event_id: Uuid) -> Result<bool, Error> {
        Ok(locked(&self.tables).outbox.repair(event_id, State::Pending))
    }

    async fn discard(&self, event_id: Uuid) -> Result<bool, Error> {
        Ok(locked(&self.tables)
            .outbox
            .repair(event_id, State::Finished))
    }

    fn recovery(&self) -> Option<&dyn OutboxRecovery> {
        None
    }

    async fn find_blockers(&self, ids: &[Uuid]) -> Result<Vec<Uuid>, Error> {
        let table = &locked(&self.tables).outbox;
        let rows = table.rows.iter().map(|(row, _)| row.message.id).enumerate();
        Ok(rows
            .filter(|(index, id)| ids.contains(id) && table.is_holding_up(*index))
            .map(|(_, id)| id)
            .collect())
    }
}

#[async_trait]
impl BindingStore for MemoryStore {
    async fn note_bindings(
        &self,
        wanted: &[Binding],
        unwanted_for: Duration,
    ) -> Result<Vec<Binding>, Error> {
        let bindings = &mut locked(&self.tables).outbox.bindings;
        let now = Utc::now();
        bindings.extend(wanted.iter().map(|binding| (binding.clone(), now)));
        let unwanted = bindings.iter().filter(|(binding, wanted_at)| {
            !wanted.contains(binding) && **wanted_at + unwanted_for <= now
        });
        Ok(unwanted.map(|(binding, _)| binding.clone()).collect())
    }

    async fn forget_binding(&self, binding: &Binding) -> Result<(), Error> {
        locked(&self.tables).outbox.bindings.remove(binding);
        Ok(())
    }
}

#[async_trait]
impl ReceiptStore for MemoryStore {
    async fn record_receipts(&self, consumer: &str, receipts: &[Receipt]) -> Result<(), Error> {
        let table = &mut locked(&self.tables).outbox;
        for receipt in receipts {
            if let Some(index) = table
                .rows
                .iter()
                .position(|(row, _)| row.message.event_id == receipt.event_id)
            {
                table.awaiting.remove(&(index, consumer.to_owned()));
                table.reported.insert((index, consumer.to_owned()));
            }
        }
        Ok(())
    }

    async fn due_markers(
        &self,
        consumers: &[String],
        overdue_after: Duration,
    ) -> Result<Vec<Marker>, Error> {
        let table = &mut locked(&self.tables).outbox;
        let now = Utc::now();
        let cutoff = now - overdue_after;
        let mut due = Vec::new();
        for consumer in consumers {
            let asked = table.markers.entry(consumer.clone()).or_default();
            let is_overdue = table
                .awaiting
                .iter()
                .any(|((_, owing), sent_at)| owing == consumer && *sent_at < cutoff);
            if is_overdue
                && asked.sent_at + overdue_after * (1 << asked.unanswered.min(3)) / 2 <= now
            {
                (asked.sent_at, asked.unanswered) = (now, asked.unanswered + 1);
                due.push(Marker {
                    consumer: consumer.clone(),
                    cutoff,
                });
            }
        }
        Ok(due)
    }

    async fn marker_answered(&self, consumer: &str, cutoff: DateTime<Utc>) -> Result<(), Error> {
        if let Some(asked) = locked(&self.tables).outbox.markers.get_mut(consumer) {
            (asked.unanswered, asked.lost_before) =
                (0, asked.lost_before.max(cutoff.min(asked.sent_at)));
        }
        Ok(())
    }

    async fn claim_resends(&self, limit: usize, lease: Duration) -> Result<Vec<Resend>, Error> {
        let table = &mut locked(&self.tables).outbox;
        let now = Utc::now();
        if !table.resends.is_empty() && table.resends_leased_until > now {
            return Ok(Vec::new());
        }
        for ((index, consumer), sent_at) in &mut table.awaiting {
            if table.resends.len() < limit
                && table
                    .markers
                    .get(consumer)
                    .is_some_and(|asked| *sent_at < asked.lost_before)
            {
                *sent_at = now;
                table.last_resend_id += 1;
                let queue = Queue::events(consumer, Vec::new()).name;
                let message = table.rows[*index].0.message.clone();
                table.resends.push(Resend {
                    resend_id: table.last_resend_id,
                    queue,
                    message,
                });
            }
        }
        table.resends_leased_until = now + lease;
        Ok(table.resends.clone())
    }

    async fn finish_resends(&self, resend_ids: &[i64]) -> Result<(), Error> {
        locked(&self.tables)
            .outbox
            .resends
            .retain(|resend| !resend_ids.contains(&resend.resend_id));
        Ok(())
    }
}
