//! The inbox rules in their plainest form.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::{TimeDelta, Utc};
use uuid::Uuid;

use super::{
    store::{MemoryStore, MemoryTransaction},
    tables::{InboxKey, InboxRow, Tables},
};
use crate::{
    broker::Message,
    error::{BoxError, Error},
    receipt::{DeliveryStatus, Receipt},
    store::{
        DeadLetter, DeadLetterCause, DueReport, InboxEntry, InboxStore, Recorded,
        TransactionOptions,
    },
};

const DAY: Duration = Duration::from_secs(24 * 3600);
const MIN_REPORT_INTERVAL: TimeDelta = TimeDelta::seconds(2);

#[async_trait]
impl InboxStore for MemoryStore {
    type Transaction = MemoryTransaction;

    async fn begin(&self, _: TransactionOptions) -> Result<MemoryTransaction, Error> {
        let mut transaction = self.transaction();
        transaction.inbox_guard = Some(Arc::clone(&self.inbox_lock).lock_owned().await);
        Ok(transaction)
    }

    async fn record(
        &self,
        transaction: &MemoryTransaction,
        consumer: &str,
        entries: &[InboxEntry],
    ) -> Result<Vec<Recorded>, Error> {
        let mut answers = Vec::with_capacity(entries.len());
        for entry in entries {
            let key = key(consumer, entry.event_id);
            let mut row = stored_or_new_row(&self.tables(), &key, entry);
            if !takes_an_outcome(&row) {
                answers.push(Recorded {
                    is_new: false,
                    receipt: row.receipt,
                });
                continue;
            }

            set_outcome(&mut row, DeliveryStatus::Handled, None);
            answers.push(Recorded {
                is_new: true,
                receipt: row.receipt.clone(),
            });
            transaction.on_commit(|tables| {
                tables.inbox.insert(key, row);
            });
        }
        Ok(answers)
    }

    async fn commit(&self, transaction: MemoryTransaction) -> Result<(), Error> {
        transaction.commit();
        Ok(())
    }

    async fn abort(&self, _transaction: MemoryTransaction, _cause: &BoxError) -> Result<(), Error> {
        Ok(())
    }

    async fn dead_letter(&self, consumer: &str, letter: &DeadLetter) -> Result<Receipt, Error> {
        let _guard = self.inbox_lock.lock().await;
        let mut tables = self.tables();
        let key = key(consumer, letter.entry.event_id);
        let mut row = stored_or_new_row(&tables, &key, &letter.entry);
        if !takes_an_outcome(&row) {
            return Ok(row.receipt);
        }

        set_outcome(
            &mut row,
            DeliveryStatus::DeadLettered,
            Some(letter.error.clone()),
        );
        if letter.attempts > 0 {
            row.first_failed_at.get_or_insert(row.receipt.at_utc);
        }
        row.lacks_handler = letter.cause == DeadLetterCause::NoHandler;
        row.message = Message {
            id: letter.entry.event_id,
            body: letter.body.clone(),
            traceparent: letter.traceparent.clone(),
            ..Message::default()
        };

        let receipt = row.receipt.clone();
        tables.inbox.insert(key, row);
        Ok(receipt)
    }

    async fn replay(&self, consumer: &str, event_id: Uuid) -> Result<bool, Error> {
        let mut tables = self.tables();
        let Some(row) = find_dead_letter(&mut tables, consumer, event_id) else {
            return Ok(false);
        };
        row.is_replay_due = true;
        Ok(true)
    }

    async fn discard(&self, consumer: &str, event_id: Uuid) -> Result<bool, Error> {
        let mut tables = self.tables();
        let Some(row) = find_dead_letter(&mut tables, consumer, event_id) else {
            return Ok(false);
        };
        let error = row.receipt.error.take();
        set_outcome(row, DeliveryStatus::Discarded, error);
        Ok(true)
    }

    async fn due_replays(&self, consumer: &str, limit: usize) -> Result<Vec<Message>, Error> {
        let mut tables = self.tables();
        let mut due: Vec<_> = rows_of(&mut tables, consumer)
            .filter(|row| row.is_replay_due)
            .collect();
        due.sort_by_key(|row| row.receipt.at_utc);
        due.truncate(limit);
        Ok(due.iter().map(|row| row.message.clone()).collect())
    }

    async fn due_reports(&self, consumer: &str, limit: usize) -> Result<Vec<DueReport>, Error> {
        let mut tables = self.tables();
        let now = Utc::now();
        let due =
            rows_of(&mut tables, consumer).filter(|row| row.report_at.is_some_and(|at| at <= now));

        let mut reports = Vec::new();
        for row in due.take(limit) {
            let age = now - row.receipt.at_utc;
            row.report_at = Some(now + age.max(MIN_REPORT_INTERVAL));
            reports.push(DueReport {
                producer: row.producer.clone(),
                receipt: row.receipt.clone(),
            });
        }
        Ok(reports)
    }

    async fn replay_unhandled(&self, consumer: &str, event_types: &[&str]) -> Result<(), Error> {
        for row in rows_of(&mut self.tables(), consumer) {
            let has_handler_now = event_types.contains(&row.event_type.as_str());
            if is_dead_letter(row) && row.lacks_handler && has_handler_now {
                row.is_replay_due = true;
            }
        }
        Ok(())
    }

    async fn retry_dead_letters(&self, consumer: &str, first_wait: Duration) -> Result<(), Error> {
        let longest_wait = first_wait.max(DAY);
        for row in rows_of(&mut self.tables(), consumer) {
            let Some(first_failed_at) = row.first_failed_at else {
                continue;
            };
            let last_failed_at = row.receipt.at_utc;
            let age = (last_failed_at - first_failed_at)
                .to_std()
                .unwrap_or_default();
            let waited = (Utc::now() - last_failed_at).to_std().unwrap_or_default();
            if is_dead_letter(row) && waited >= first_wait.saturating_add(age).min(longest_wait) {
                row.is_replay_due = true;
            }
        }
        Ok(())
    }
}

fn key(consumer: &str, event_id: Uuid) -> InboxKey {
    InboxKey {
        consumer: consumer.to_owned(),
        event_id,
    }
}

fn rows_of<'a>(tables: &'a mut Tables, consumer: &str) -> impl Iterator<Item = &'a mut InboxRow> {
    tables
        .inbox
        .iter_mut()
        .filter(move |(key, _)| key.consumer == consumer)
        .map(|(_, row)| row)
}

fn find_dead_letter<'a>(
    tables: &'a mut Tables,
    consumer: &str,
    event_id: Uuid,
) -> Option<&'a mut InboxRow> {
    let row = tables.inbox.get_mut(&key(consumer, event_id));
    row.filter(|row| is_dead_letter(row))
}

/// A new row is Awaiting, at revision 0.
fn stored_or_new_row(tables: &Tables, key: &InboxKey, entry: &InboxEntry) -> InboxRow {
    if let Some(row) = tables.inbox.get(key) {
        return row.clone();
    }
    InboxRow {
        producer: entry.source_service.clone(),
        event_type: entry.event_type.clone(),
        receipt: Receipt {
            event_id: entry.event_id,
            ..Receipt::default()
        },
        ..InboxRow::default()
    }
}

fn is_dead_letter(row: &InboxRow) -> bool {
    row.receipt.status == DeliveryStatus::DeadLettered
}

fn takes_an_outcome(row: &InboxRow) -> bool {
    row.is_replay_due || row.receipt.status == DeliveryStatus::Awaiting
}

fn set_outcome(row: &mut InboxRow, status: DeliveryStatus, error: Option<String>) {
    let now = Utc::now();
    row.receipt.status = status;
    row.receipt.revision += 1;
    row.receipt.at_utc = now;
    row.receipt.error = error;
    row.is_replay_due = false;
    row.report_at = (row.receipt.revision > 1).then_some(now);
}
