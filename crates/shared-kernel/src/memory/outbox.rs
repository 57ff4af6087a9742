//! The outbox rules in their plainest form.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use async_trait::async_trait;
use chrono::Utc;
use uuid::Uuid;

use super::{
    store::{MemoryStore, MemoryTransaction},
    tables::{DeliveryKey, OutboxRow, RowState},
};
use crate::{
    error::Error,
    recovery::OutboxRecovery,
    store::{
        Binding, BindingStore, Claim, MAX_ROWS_PER_AGGREGATE, OutboxStore, OutboxWriter, Settled,
        Settlement, StagedMessage,
    },
};

#[async_trait]
impl OutboxWriter for MemoryTransaction {
    async fn append(&self, rows: Vec<StagedMessage>) -> Result<(), Error> {
        self.on_commit(|tables| {
            let mut owed_aggregates = HashSet::new();
            for row in rows {
                if !row.consumers.is_empty() {
                    owed_aggregates.insert(row.message.aggregate_id);
                }
                tables.outbox.push(OutboxRow {
                    message: row.message,
                    consumers: row.consumers,
                    state: RowState::Pending,
                });
            }
            requeue_blockers(&mut tables.outbox, |row| {
                owed_aggregates.contains(&row.message.aggregate_id)
            });
        });
        Ok(())
    }
}

#[async_trait]
impl OutboxStore for MemoryStore {
    async fn claim(&self, limit: usize) -> Result<Claim, Error> {
        let id = Uuid::now_v7();
        let now = Utc::now();
        let mut messages = Vec::new();
        let mut claimed_by_aggregate: HashMap<Uuid, usize> = HashMap::new();
        let mut blocked_aggregates = HashSet::new();

        for row in &mut self.tables().outbox {
            let is_due = match row.state {
                RowState::Finished => continue,
                RowState::Pending => true,
                RowState::Failed { until } => until <= now,
                RowState::Processing { .. } | RowState::DeadLettered => false,
            };
            let aggregate = row.message.aggregate_id;
            let claimed = claimed_by_aggregate.entry(aggregate).or_default();
            let has_room = *claimed < MAX_ROWS_PER_AGGREGATE && messages.len() < limit;
            if is_due && has_room && !blocked_aggregates.contains(&aggregate) {
                *claimed += 1;
                row.state = RowState::Processing {
                    claim: id,
                    since: now,
                };
                messages.push(row.message.clone());
            } else {
                blocked_aggregates.insert(aggregate);
            }
        }

        let more = messages.len() == limit;
        Ok(Claim { id, messages, more })
    }

    async fn settle(&self, claim_id: Uuid, settlement: &Settlement) -> Result<Settled, Error> {
        let tables = &mut *self.tables();
        let now = Utc::now();
        let mut rows = 0;

        for (row_index, row) in tables.outbox.iter_mut().enumerate() {
            if !matches!(row.state, RowState::Processing { claim, .. } if claim == claim_id) {
                continue;
            }
            rows += 1;

            let id = row.message.id;
            if settlement.confirmed.contains(&id) {
                row.state = RowState::Finished;
                for consumer in row.consumers.iter().cloned() {
                    let delivery = DeliveryKey {
                        row_index,
                        consumer,
                    };
                    if !tables.reported.contains(&delivery) {
                        tables.awaiting.insert(delivery, now);
                    }
                }
            } else if let Some(failure) = settlement.failed.iter().find(|failure| failure.id == id)
            {
                row.message.refusals += i32::from(failure.refused);
                row.state = match failure.retry_in {
                    Some(wait) => RowState::Failed { until: now + wait },
                    None => RowState::DeadLettered,
                };
            } else {
                row.state = RowState::Pending;
            }
        }

        requeue_blockers(&mut tables.outbox, |row| {
            settlement.unwanted.contains(&row.message.id)
        });
        Ok(Settled {
            rows,
            unblocked: rows > 0,
        })
    }

    async fn reclaim(&self, timeout: Duration) -> Result<u64, Error> {
        let mut tables = self.tables();
        let now = Utc::now();
        let mut rows = 0;
        for row in &mut tables.outbox {
            if matches!(row.state, RowState::Processing { since, .. } if since + timeout <= now) {
                row.state = RowState::Pending;
                rows += 1;
            }
        }
        Ok(rows)
    }

    async fn replay(&self, event_id: Uuid) -> Result<bool, Error> {
        Ok(repair(
            &mut self.tables().outbox,
            event_id,
            RowState::Pending,
        ))
    }

    async fn discard(&self, event_id: Uuid) -> Result<bool, Error> {
        Ok(repair(
            &mut self.tables().outbox,
            event_id,
            RowState::Finished,
        ))
    }

    async fn find_blockers(&self, ids: &[Uuid]) -> Result<Vec<Uuid>, Error> {
        let rows = &self.tables().outbox;
        let mut blockers = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            if ids.contains(&row.message.id) && is_blocker(rows, index) {
                blockers.push(row.message.id);
            }
        }
        Ok(blockers)
    }

    fn recovery(&self) -> Option<&dyn OutboxRecovery> {
        None
    }
}

#[async_trait]
impl BindingStore for MemoryStore {
    async fn note_bindings(
        &self,
        wanted: &[Binding],
        unwanted_for: Duration,
    ) -> Result<Vec<Binding>, Error> {
        let bindings = &mut self.tables().bindings;
        let now = Utc::now();
        for binding in wanted {
            bindings.insert(binding.clone(), now);
        }

        let mut unwanted = Vec::new();
        for (binding, &wanted_at) in bindings.iter() {
            if !wanted.contains(binding) && wanted_at + unwanted_for <= now {
                unwanted.push(binding.clone());
            }
        }
        Ok(unwanted)
    }

    async fn forget_binding(&self, binding: &Binding) -> Result<(), Error> {
        self.tables().bindings.remove(binding);
        Ok(())
    }
}

fn is_stuck(row: &OutboxRow) -> bool {
    matches!(row.state, RowState::Failed { .. } | RowState::DeadLettered)
}

/// Whether a later row of the same aggregate has a named consumer.
fn is_blocker(rows: &[OutboxRow], index: usize) -> bool {
    let aggregate = rows[index].message.aggregate_id;
    rows[index + 1..]
        .iter()
        .any(|later| later.message.aggregate_id == aggregate && !later.consumers.is_empty())
}

/// Makes each refused blocker that has no named consumer Pending, so that the relay can bypass it.
fn requeue_blockers(rows: &mut [OutboxRow], is_candidate: impl Fn(&OutboxRow) -> bool) {
    for index in 0..rows.len() {
        let row = &rows[index];
        let is_refused = is_stuck(row) && row.message.refusals > 0;
        if is_refused && row.consumers.is_empty() && is_candidate(row) && is_blocker(rows, index) {
            rows[index].state = RowState::Pending;
        }
    }
}

/// False if the event has no row that is stuck.
fn repair(rows: &mut [OutboxRow], event_id: Uuid, new_state: RowState) -> bool {
    let found = rows
        .iter_mut()
        .find(|row| row.message.event_id == event_id && is_stuck(row));
    let Some(row) = found else {
        return false;
    };
    row.message.refusals = 0;
    row.state = new_state;
    true
}
