//! The inbox rules in their plainest form.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use uuid::Uuid;

use super::{MemoryStore, MemoryTransaction, locked};
use crate::{
    BoxError, Error,
    broker::Message,
    receipt::{DeliveryStatus, Receipt},
    store::{
        DeadLetter, DeadLetterCause, DueReport, InboxEntry, InboxStore, Recorded,
        TransactionOptions,
    },
};

#[derive(Clone, Default)]
pub(super) struct Row {
    producer: String,
    receipt: Receipt,
    message: Message,
    replay_due: bool,
    unhandled_type: Option<String>,
    report_at: Option<DateTime<Utc>>,
    /// When it first became a dead letter by the fault of a handler.
    first_failed_at: Option<DateTime<Utc>>,
}

impl Row {
    fn conclude(&mut self, status: DeliveryStatus, error: Option<String>) {
        let revision = self.receipt.revision + 1;
        let now = Utc::now();
        self.receipt = Receipt {
            event_id: self.receipt.event_id,
            status,
            revision,
            at_utc: now,
            error,
        };
        (self.replay_due, self.report_at) = (false, (revision > 1).then_some(now));
    }

    fn is_open(&self) -> bool {
        self.replay_due || self.receipt.status == DeliveryStatus::Awaiting
    }
}

impl MemoryStore {
    fn inbox_row(&self, consumer: &str, entry: &InboxEntry) -> ((String, Uuid), Row) {
        let key = (consumer.to_owned(), entry.event_id);
        let receipt = Receipt {
            event_id: entry.event_id,
            ..Receipt::default()
        };
        let known = locked(&self.tables).inbox.get(&key).cloned();
        (
            key,
            known.unwrap_or(Row {
                producer: entry.source_service.clone(),
                receipt,
                ..Row::default()
            }),
        )
    }

    fn change_dead_letter(
        &self,
        consumer: &str,
        event_id: Uuid,
        change: impl FnOnce(&mut Row),
    ) -> bool {
        let inbox = &mut locked(&self.tables).inbox;
        let row = inbox.get_mut(&(consumer.to_owned(), event_id));
        row.filter(|row| row.receipt.status == DeliveryStatus::DeadLettered)
            .map(change)
            .is_some()
    }
}

#[async_trait]
impl InboxStore for MemoryStore {
    type Transaction = MemoryTransaction;

    async fn begin(&self, _: TransactionOptions) -> Result<MemoryTransaction, Error> {
        let mut transaction = self.transaction();
        transaction.turn = Some(Arc::clone(&self.turn).lock_owned().await);
        Ok(transaction)
    }

    async fn record(
        &self,
        transaction: &MemoryTransaction,
        consumer: &str,
        entries: &[InboxEntry],
    ) -> Result<Vec<Recorded>, Error> {
        let record = |entry| {
            let (key, mut row) = self.inbox_row(consumer, entry);
            if !row.is_open() {
                return Recorded {
                    is_new: false,
                    receipt: row.receipt,
                };
            }
            row.conclude(DeliveryStatus::Handled, None);
            let receipt = row.receipt.clone();
            transaction.on_commit(|tables| drop(tables.inbox.insert(key, row)));
            Recorded {
                is_new: true,
                receipt,
            }
        };
        Ok(entries.iter().map(record).collect())
    }

    async fn commit(&self, transaction: MemoryTransaction) -> Result<(), Error> {
        transaction.commit();
        Ok(())
    }

    async fn abort(&self, _transaction: MemoryTransaction, _cause: &BoxError) -> Result<(), Error> {
        Ok(())
    }

    async fn dead_letter(&self, consumer: &str, letter: &DeadLetter) -> Result<Receipt, Error> {
        let _turn = self.turn.lock().await;
        let (key, mut row) = self.inbox_row(consumer, &letter.entry);
        if row.is_open() {
            row.conclude(DeliveryStatus::DeadLettered, Some(letter.error.clone()));
            row.unhandled_type = (letter.cause == DeadLetterCause::NoHandler)
                .then(|| letter.entry.event_type.clone());
            if letter.attempts > 0 {
                row.first_failed_at.get_or_insert(row.receipt.at_utc);
            }
            let body = letter.body.clone();
            let traceparent = letter.traceparent.clone();
            row.message = Message {
                id: letter.entry.event_id,
                body,
                traceparent,
                ..Message::default()
            };
            locked(&self.tables).inbox.insert(key, row.clone());
        }
        Ok(row.receipt)
    }

    async fn replay(&self, consumer: &str, event_id: Uuid) -> Result<bool, Error> {
        Ok(self.change_dead_letter(consumer, event_id, |row| row.replay_due = true))
    }

    async fn discard(&self, consumer: &str, event_id: Uuid) -> Result<bool, Error> {
        Ok(self.change_dead_letter(consumer, event_id, |row| {
            row.conclude(DeliveryStatus::Discarded, row.receipt.error.clone())
        }))
    }

    async fn due_replays(&self, consumer: &str, limit: usize) -> Result<Vec<Message>, Error> {
        let inbox = &locked(&self.tables).inbox;
        let mut due: Vec<&Row> = inbox
            .iter()
            .filter(|((owner, _), row)| owner == consumer && row.replay_due)
            .map(|(_, row)| row)
            .collect();
        due.sort_by_key(|row| row.receipt.at_utc);
        Ok(due
            .into_iter()
            .take(limit)
            .map(|row| row.message.clone())
            .collect())
    }

    async fn replay_unhandled(&self, consumer: &str, event_types: &[&str]) -> Result<(), Error> {
        for ((owner, _), row) in &mut locked(&self.tables).inbox {
            row.replay_due |= owner == consumer
                && row.receipt.status == DeliveryStatus::DeadLettered
                && row
                    .unhandled_type
                    .as_deref()
                    .is_some_and(|name| event_types.contains(&name));
        }
        Ok(())
    }

    async fn retry_dead_letters(&self, consumer: &str, first_wait: Duration) -> Result<(), Error> {
        let longest_wait = first_wait.max(Duration::from_secs(24 * 3600));
        for ((owner, _), row) in &mut locked(&self.tables).inbox {
            let Some(first_failed_at) = row.first_failed_at else {
                continue;
            };
            let age = (row.receipt.at_utc - first_failed_at)
                .to_std()
                .unwrap_or_default();
            let waited = (Utc::now() - row.receipt.at_utc)
                .to_std()
                .unwrap_or_default();
            let is_due = waited >= first_wait.saturating_add(age).min(longest_wait);
            row.replay_due |=
                is_due && owner == consumer && row.receipt.status == DeliveryStatus::DeadLettered;
        }
        Ok(())
    }

    async fn due_reports(&self, consumer: &str, limit: usize) -> Result<Vec<DueReport>, Error> {
        let inbox = &mut locked(&self.tables).inbox;
        let now = Utc::now();
        let due = inbox.iter_mut().filter(|((owner, _), row)| {
            owner == consumer && row.report_at.is_some_and(|at| at <= now)
        });
        let report = |(_, row): (_, &mut Row)| {
            row.report_at = Some(now + (now - row.receipt.at_utc).max(TimeDelta::seconds(2)));
            DueReport {
                producer: row.producer.clone(),
                receipt: row.receipt.clone(),
            }
        };
        Ok(due.take(limit).map(report).collect())
    }
}
