//! Reads consumers' receipts, asks those that are overdue, and sends again what they never got.

use std::{collections::BTreeSet, time::Duration};

use chrono::{DateTime, Datelike, SecondsFormat};
use futures_util::FutureExt;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Relay;
use crate::{
    Error, LinkState,
    backoff::Backoff,
    broker::{Delivery, Outcome, Queue, Subscription},
    error::storable,
    guard,
    receipt::{DeliveryStatus, MarkerBody, Report},
};

const RECEIPT_PREFETCH: u16 = 64;

impl Relay {
    pub(super) async fn read_receipts(&self, stop: &CancellationToken) {
        let queue = Queue::receipts(self.outbox.source());
        let (mut failures, mut has_warned) = (0, false);
        while let Some(subscribed) = stop.run_until_cancelled(self.broker.subscribe(&queue, RECEIPT_PREFETCH)).await {
            match subscribed {
                Ok(mut subscription) => {
                    has_warned = false;
                    while let Some(Ok(())) = stop.run_until_cancelled(self.read_some(subscription.as_mut())).await {
                        failures = 0;
                    }
                    subscription.close().await;
                }
                // The drain loop reports an outage of the whole broker, but cannot see one of this queue alone.
                Err(error) if !has_warned && failures > 0 && self.status.get().state == LinkState::Running => {
                    has_warned = true;
                    tracing::warn!(queue = queue.name, %error, "cannot read receipts");
                }
                Err(_) => {}
            }
            failures += 1;
            stop.run_until_cancelled(sleep(Backoff::RECONNECT.after(failures))).await;
        }
    }

    /// Stores all the reports that have come, in order: a marker's answer counts only after the receipts before it.
    async fn read_some(&self, subscription: &mut dyn Subscription) -> Result<(), Error> {
        let mut deliveries = vec![subscription.next().await?];
        while let Some(delivery) = subscription.next().now_or_never() {
            deliveries.push(delivery?);
        }
        let mut reports: Vec<Report> = Vec::new();
        for report in deliveries.iter().filter_map(readable) {
            match reports.last_mut() {
                Some(last) if last.consumer == report.consumer && last.marker.is_none() => {
                    last.receipts.extend(report.receipts);
                    last.marker = report.marker;
                }
                _ => reports.push(report),
            }
        }
        for report in &reports {
            // Waits rather than resubscribes, because each redelivery counts towards the broker's limit.
            let mut failures = 0;
            while self.store_report(report).await.is_err() {
                failures += 1;
                sleep(Backoff::RECONNECT.after(failures)).await;
            }
        }
        subscription.ack(&deliveries.iter().map(|delivery| delivery.tag).collect::<Vec<_>>()).await
    }

    async fn store_report(&self, report: &Report) -> Result<(), Error> {
        self.store.record_receipts(&report.consumer, &report.receipts).await?;
        metrics::counter!("outbox_receipts_total").increment(report.receipts.len() as u64);
        if let Some(cutoff) = report.marker.as_deref().and_then(|marker| DateTime::parse_from_rfc3339(marker).ok()) {
            self.store.marker_answered(&report.consumer, cutoff.to_utc()).await?;
            self.marker_answered.notify_one();
        }
        Ok(())
    }

    pub(super) async fn reconcile(&self) {
        let pause = self.options.poll_interval.min(self.options.reconcile_after).min(Duration::from_secs(1));
        loop {
            // The drain loop reports an outage; here it only means trying again.
            if !matches!(self.reconcile_once().await, Ok(true)) {
                let _ = timeout(pause, self.marker_answered.notified()).await;
            }
        }
    }

    /// True if there may be more to resend at once.
    async fn reconcile_once(&self) -> Result<bool, Error> {
        self.broker.prepare(&self.queues).await?;
        let resent = self.resend().await?;
        if !resent {
            self.send_markers().await?;
        }
        Ok(resent)
    }

    async fn send_markers(&self) -> Result<(), Error> {
        let names: Vec<String> = self.outbox.consumers().iter().map(|(name, _)| name.clone()).collect();
        for due in self.store.due_markers(&names, self.options.reconcile_after).await? {
            // A deleted queue returns nothing while another queue is bound, so it is only noticed here.
            self.broker.declare(&self.queues).await?;
            let marker = due.cutoff.to_rfc3339_opts(SecondsFormat::Micros, true);
            let body = MarkerBody { producer: self.outbox.source().to_owned(), marker };
            self.broker.publish(&[body.to(&Queue::events(&due.consumer, Vec::new()))]).await;
            metrics::counter!("outbox_markers_total", "consumer" => due.consumer).increment(1);
        }
        Ok(())
    }

    async fn resend(&self) -> Result<bool, Error> {
        let resends = self.store.claim_resends(self.options.batch_size.max(1), self.options.claim_timeout).await?;
        let queues: BTreeSet<String> = resends.iter().map(|resend| resend.queue.clone()).collect();
        // Queue by queue, since one event may be owed to several and ids must be distinct in a batch.
        for queue in &queues {
            let (ids, batch): (Vec<i64>, Vec<_>) = resends
                .iter()
                .filter(|resend| resend.queue == *queue)
                .map(|resend| (resend.resend_id, self.outbox.outgoing(resend.message.clone(), Some(queue.clone()))))
                .unzip();
            let outcomes = self.publish(&batch).await;
            let confirmed = outcomes.iter().filter(|outcome| **outcome == Outcome::Confirmed).count();
            // An interrupted one goes again when its lease ends. A refused one that is owed goes after the next marker.
            let is_over = |(_, outcome): &(i64, &Outcome)| !matches!(outcome, Outcome::Interrupted(_));
            let over: Vec<i64> = ids.into_iter().zip(&outcomes).filter(is_over).map(|(id, _)| id).collect();
            self.store.finish_resends(&over).await?;
            metrics::counter!("outbox_resent_total").increment(confirmed as u64);
            tracing::info!(queue, confirmed, "sent events again");
            if let refused @ 1.. = over.len() - confirmed {
                metrics::counter!("outbox_publish_failures_total", "cause" => "refused").increment(refused as u64);
                tracing::error!(
                    queue,
                    refused,
                    "the queue refused events that were sent again; a replay must be repeated"
                );
            }
        }
        Ok(!resends.is_empty())
    }
}

/// Anyone can write to the receipt queue, and nothing that they write may stop the reader.
fn readable(delivery: &Delivery) -> Option<Report> {
    let report = serde_json::from_slice::<Report>(&delivery.message.body).ok().filter(|report| {
        guard::check_name("consumer", Some(&report.consumer), 120).is_ok()
            && report.receipts.iter().all(|receipt| {
                receipt.status != DeliveryStatus::Awaiting
                    && receipt.revision > 0
                    && (1970..=9999).contains(&receipt.at_utc.year())
            })
    });
    let Some(mut report) = report else {
        tracing::warn!("dropped a message in the receipt queue that is not a valid report");
        return None;
    };
    for receipt in &mut report.receipts {
        receipt.error = receipt.error.as_deref().map(storable);
    }
    Some(report)
}
