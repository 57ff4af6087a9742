//! The rules for receipts, markers and resends in their plainest form.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{store::MemoryStore, tables::DeliveryKey};
use crate::{
    broker::Queue,
    error::Error,
    receipt::Receipt,
    store::{Marker, ReceiptStore, Resend},
};

/// The pause between markers starts at half of `overdue_after`, and doubles this often.
const MAX_PAUSE_DOUBLINGS: u32 = 3;

#[async_trait]
impl ReceiptStore for MemoryStore {
    async fn record_receipts(&self, consumer: &str, receipts: &[Receipt]) -> Result<(), Error> {
        let mut tables = self.tables();
        for receipt in receipts {
            let found = tables
                .outbox
                .iter()
                .position(|row| row.message.event_id == receipt.event_id);
            if let Some(row_index) = found {
                let delivery = DeliveryKey {
                    row_index,
                    consumer: consumer.to_owned(),
                };
                tables.awaiting.remove(&delivery);
                tables.reported.insert(delivery);
            }
        }
        Ok(())
    }

    async fn due_markers(
        &self,
        consumers: &[String],
        overdue_after: Duration,
    ) -> Result<Vec<Marker>, Error> {
        let tables = &mut *self.tables();
        let now = Utc::now();
        let cutoff = now - overdue_after;

        let mut due = Vec::new();
        for consumer in consumers {
            let is_overdue = tables
                .awaiting
                .iter()
                .any(|(delivery, sent_at)| delivery.consumer == *consumer && *sent_at < cutoff);
            let marker = tables.markers.entry(consumer.clone()).or_default();
            let pause = overdue_after * 2u32.pow(marker.unanswered.min(MAX_PAUSE_DOUBLINGS)) / 2;
            if is_overdue && marker.sent_at + pause <= now {
                marker.sent_at = now;
                marker.unanswered += 1;
                due.push(Marker {
                    consumer: consumer.clone(),
                    cutoff,
                });
            }
        }
        Ok(due)
    }

    async fn marker_answered(&self, consumer: &str, cutoff: DateTime<Utc>) -> Result<(), Error> {
        if let Some(marker) = self.tables().markers.get_mut(consumer) {
            marker.unanswered = 0;
            marker.lost_before = marker.lost_before.max(cutoff.min(marker.sent_at));
        }
        Ok(())
    }

    async fn claim_resends(&self, limit: usize, lease: Duration) -> Result<Vec<Resend>, Error> {
        let tables = &mut *self.tables();
        let now = Utc::now();
        if !tables.resends.is_empty() && tables.resends_leased_until > now {
            return Ok(Vec::new());
        }

        for (delivery, sent_at) in &mut tables.awaiting {
            let marker = tables.markers.get(&delivery.consumer);
            let is_lost = marker.is_some_and(|marker| *sent_at < marker.lost_before);
            if is_lost && tables.resends.len() < limit {
                *sent_at = now;
                tables.last_resend_id += 1;
                tables.resends.push(Resend {
                    resend_id: tables.last_resend_id,
                    queue: Queue::events(&delivery.consumer, Vec::new()).name,
                    message: tables.outbox[delivery.row_index].message.clone(),
                });
            }
        }
        tables.resends_leased_until = now + lease;
        Ok(tables.resends.clone())
    }

    async fn finish_resends(&self, resend_ids: &[i64]) -> Result<(), Error> {
        let resends = &mut self.tables().resends;
        resends.retain(|resend| !resend_ids.contains(&resend.resend_id));
        Ok(())
    }
}
