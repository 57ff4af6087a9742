//! Reads the consumers' reports from the receipt queue, and stores them.
//!
//! The queue has one active reader among all replicas. A report is acknowledged only once it is
//! stored. If this replica's store stays away, the reader gives the queue up so that another
//! replica can have it. Anyone can write to the queue, so nothing in a message may stop the reader.

use chrono::{DateTime, Datelike};
use futures_util::FutureExt;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::context::Context;
use crate::{
    backoff::Backoff,
    broker::{Delivery, Queue, Subscription},
    control::{Lenient, Report},
    error::{Error, storable},
    guard,
    receipt::{DeliveryStatus, Receipt},
    recovery::Reply,
    store::STORE_LOST_AFTER,
};

const PREFETCH: u16 = 64;

pub(super) struct ReceiptReader<'a> {
    context: &'a Context,

    /// Subscriptions that have failed since a report was last stored.
    failures: u32,
}

/// Why the reader must give its subscription up.
enum Interruption {
    Broker(Error),
    StoreLost,
}

impl<'a> ReceiptReader<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            failures: 0,
        }
    }

    pub async fn run(mut self, stop: &CancellationToken) {
        let context = self.context;
        let queue = Queue::receipts(context.outbox.source());
        let part = context
            .reconciler_task
            .part(format!("reading {}", queue.name));
        loop {
            let subscribing = context.broker.subscribe(&queue, PREFETCH);
            let interruption = match stop.run_until_cancelled(subscribing).await {
                None => return,
                Some(Err(error)) => Some(Interruption::Broker(error)),
                Some(Ok(mut subscription)) => {
                    part.succeeded();
                    let reading = self.read_until_interrupted(subscription.as_mut());
                    let interruption = stop.run_until_cancelled(reading).await;
                    subscription.close().await;
                    interruption
                }
            };

            match interruption {
                None => return,
                Some(Interruption::StoreLost) => {
                    stop.run_until_cancelled(self.wait_for_store()).await;
                }
                Some(Interruption::Broker(error)) => {
                    part.failed(format_args!("cannot read receipts: {error}"));
                    context.signals.receipt_queue_suspected.notify_one();
                    self.failures += 1;
                    let pause = Backoff::RECONNECT.after(self.failures);
                    stop.run_until_cancelled(sleep(pause)).await;
                }
            }
        }
    }

    async fn read_until_interrupted(
        &mut self,
        subscription: &mut dyn Subscription,
    ) -> Interruption {
        loop {
            match self.read_available(subscription).await {
                Ok(()) => self.failures = 0,
                Err(interruption) => return interruption,
            }
        }
    }

    /// Waits for a delivery, and then stores and acknowledges all that have come.
    async fn read_available(
        &self,
        subscription: &mut dyn Subscription,
    ) -> Result<(), Interruption> {
        let mut deliveries = vec![subscription.next().await.map_err(Interruption::Broker)?];
        while let Some(delivery) = subscription.next().now_or_never() {
            deliveries.push(delivery.map_err(Interruption::Broker)?);
        }

        for report in &self.merge_reports(&deliveries) {
            self.store_with_retries(report).await?;
        }

        let tags: Vec<u64> = deliveries.iter().map(|delivery| delivery.tag).collect();
        subscription.ack(&tags).await.map_err(Interruption::Broker)
    }

    /// Joins each consumer's reports, to save statements. It joins nothing across an echo or a
    /// reply, since those speak only for the receipts before them.
    fn merge_reports(&self, deliveries: &[Delivery]) -> Vec<Report> {
        let mut reports: Vec<Report> = Vec::new();
        for delivery in deliveries {
            let Some(report) = decode(delivery) else {
                let part = self.context.reconciler_task.part("the receipt queue");
                part.record_error("dropped a message that is not a valid report");
                continue;
            };
            let previous = reports
                .iter_mut()
                .rfind(|earlier| earlier.consumer == report.consumer);
            match previous {
                Some(previous) if previous.marker.is_none() && previous.reply.is_none() => {
                    previous.receipts.extend(report.receipts);
                    previous.marker = report.marker;
                    previous.reply = report.reply;
                }
                _ => reports.push(report),
            }
        }
        reports
    }

    /// Probes the store with an empty report until that works.
    async fn wait_for_store(&self) {
        let empty = Report {
            consumer: self.context.outbox.source().to_owned(),
            ..Report::default()
        };
        while self.store_with_retries(&empty).await.is_err() {}
    }

    /// Retries for a while before it gives the queue up, because each redelivery counts towards the
    /// broker's limit.
    async fn store_with_retries(&self, report: &Report) -> Result<(), Interruption> {
        let part = self.context.reconciler_task.part("storing receipts");
        let mut failures = 0;
        let storing = async {
            while part.observe(self.store(report).await).is_none() {
                failures += 1;
                sleep(Backoff::RECONNECT.after(failures)).await;
            }
        };
        if timeout(STORE_LOST_AFTER, storing).await.is_ok() {
            return Ok(());
        }

        if failures == 0 {
            part.failed(format_args!(
                "the database did not answer within {STORE_LOST_AFTER:?}"
            ));
        }
        Err(Interruption::StoreLost)
    }

    async fn store(&self, report: &Report) -> Result<(), Error> {
        let Context { store, signals, .. } = self.context;
        store
            .record_receipts(&report.consumer, &report.receipts)
            .await?;
        metrics::counter!("outbox_receipts_total").increment(report.receipts.len() as u64);

        if let Some(marker) = &report.marker
            && let Ok(cutoff) = DateTime::parse_from_rfc3339(marker)
        {
            store
                .marker_answered(&report.consumer, cutoff.to_utc())
                .await?;
            signals.resends_may_be_due.notify_one();
        }

        if let Some(reply) = &report.reply {
            self.store_reply(&report.consumer, reply).await?;
        }
        Ok(())
    }

    /// Takes in a witness's part of the [recovery protocol](crate::recovery). Only an outage is an
    /// error, since nonsense would fail in the same way at each retry.
    async fn store_reply(&self, consumer: &String, reply: &Lenient<Reply>) -> Result<(), Error> {
        let context = self.context;
        let is_witness = context.outbox.named_witnesses().contains(consumer);
        let recovery = match context.store.recovery() {
            Some(recovery) if is_witness => recovery,
            _ => return Ok(()),
        };

        let producer = context.outbox.source();
        let interval = context.options.reconcile_after;
        let noted = match reply.get() {
            Ok(reply) => {
                recovery
                    .note_reply(producer, consumer, reply, interval)
                    .await
            }
            Err(error) => Err(error),
        };
        match noted {
            Ok(()) => {}
            Err(error @ Error::Unavailable(_)) => return Err(error),
            Err(error) => {
                let part = context
                    .reconciler_task
                    .part(format!("an answer from {consumer}"));
                part.record_error(error);
            }
        }

        context.signals.check_answered.notify_one();
        context.signals.resends_may_be_due.notify_one();
        Ok(())
    }
}

/// `None` unless the message is a report that the store can take.
fn decode(delivery: &Delivery) -> Option<Report> {
    let mut report: Report = serde_json::from_slice(&delivery.message.body).ok()?;
    if !guard::is_service_name(&report.consumer) || !report.receipts.iter().all(is_valid) {
        return None;
    }
    for receipt in &mut report.receipts {
        receipt.error = receipt.error.as_deref().map(storable);
    }
    Some(report)
}

fn is_valid(receipt: &Receipt) -> bool {
    receipt.status != DeliveryStatus::Awaiting
        && receipt.revision > 0
        && guard::STORABLE_YEARS.contains(&receipt.at_utc.year())
}
