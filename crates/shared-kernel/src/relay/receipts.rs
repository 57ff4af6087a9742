//! Reads consumers' receipts, and replaces their queue if it has died.

use std::time::Duration;

use chrono::{DateTime, Datelike};
use futures_util::FutureExt;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Relay;
use crate::{
    Error,
    backoff::Backoff,
    broker::{Delivery, Queue, Subscription},
    control::Report,
    error::storable,
    guard,
    receipt::DeliveryStatus,
    store::STORE_LOST_AFTER,
};

const RECEIPT_PREFETCH: u16 = 64;
/// A queue that only lost its leader has another well within this time.
const DEAD_AFTER: Duration = Duration::from_secs(15);
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(5);

impl Relay {
    pub(super) async fn read_receipts(&self, stop: &CancellationToken) {
        let queue = Queue::receipts(self.outbox.source());
        let part = self.reconciler.part(format!("reading {}", queue.name));
        let mut failures = 0;
        while let Some(subscribed) = stop
            .run_until_cancelled(self.broker.subscribe(&queue, RECEIPT_PREFETCH))
            .await
        {
            let error = match subscribed {
                Ok(mut subscription) => {
                    part.succeeded();
                    let ended = loop {
                        match stop
                            .run_until_cancelled(self.read_some(subscription.as_mut()))
                            .await
                        {
                            Some(Ok(true)) => failures = 0,
                            ended => break ended,
                        }
                    };
                    subscription.close().await;
                    let Some(Err(error)) = ended else {
                        stop.run_until_cancelled(self.wait_for_the_store()).await;
                        continue;
                    };
                    error
                }
                Err(error) => error,
            };
            part.failed(format_args!("cannot read receipts: {error}"));
            self.receipts_in_doubt.notify_one();
            failures += 1;
            stop.run_until_cancelled(sleep(Backoff::RECONNECT.after(failures)))
                .await;
        }
    }

    /// Meanwhile another replica has the receipt queue.
    async fn wait_for_the_store(&self) {
        let nothing = Report {
            consumer: self.outbox.source().to_owned(),
            ..Report::default()
        };
        while !self.store_patiently(&nothing).await {}
    }

    /// Waits rather than resubscribes, because each redelivery counts towards the broker's limit.
    /// False if the store stays away.
    async fn store_patiently(&self, report: &Report) -> bool {
        let part = self.reconciler.part("storing receipts");
        let mut failures = 0;
        let storing = async {
            while part.observe(self.store_report(report).await).is_none() {
                failures += 1;
                sleep(Backoff::RECONNECT.after(failures)).await;
            }
        };
        let is_stored = timeout(STORE_LOST_AFTER, storing).await.is_ok();
        if !is_stored && failures == 0 {
            part.failed(format_args!(
                "the database did not answer within {STORE_LOST_AFTER:?}"
            ));
        }
        is_stored
    }

    /// Replacing this queue is safe, because a lost receipt is asked for again.
    pub(super) async fn watch_receipt_queue(&self) {
        let Some(repair) = self.broker.queue_repair() else {
            return;
        };
        let queue = Queue::receipts(self.outbox.source());
        let part = self.reconciler.part(format!("the queue {}", queue.name));
        loop {
            self.receipts_in_doubt.notified().await;
            let since = Instant::now();
            let outcome = loop {
                match repair.is_dead(&queue).await {
                    Ok(true) if since.elapsed() >= DEAD_AFTER => {
                        let replaced = repair.replace(&queue).await;
                        break replaced.inspect(|()| {
                            metrics::counter!("outbox_queues_replaced_total").increment(1);
                            tracing::warn!(
                                queue = queue.name,
                                "replaced the receipt queue, which had no leader"
                            );
                        });
                    }
                    Ok(true) => part.failed("it has no leader, and will be replaced"),
                    other => break other.map(drop),
                }
                sleep(LOOK_AGAIN_AFTER).await;
            };
            part.withdraw();
            outcome.unwrap_or_else(|error| part.stumbled(error));
            sleep(LOOK_AGAIN_AFTER).await;
        }
    }

    /// Stores all the reports that have come, each consumer's in order: a marker's answer counts
    /// only after the receipts before it. False if the store is lost.
    async fn read_some(&self, subscription: &mut dyn Subscription) -> Result<bool, Error> {
        let mut deliveries = vec![subscription.next().await?];
        while let Some(delivery) = subscription.next().now_or_never() {
            deliveries.push(delivery?);
        }
        let mut reports: Vec<Report> = Vec::new();
        for delivery in &deliveries {
            let Some(report) = readable(delivery) else {
                self.reconciler
                    .part("the receipt queue")
                    .stumbled("dropped a message that is not a valid report");
                continue;
            };
            match reports
                .iter_mut()
                .rfind(|earlier| earlier.consumer == report.consumer)
            {
                Some(last) if last.marker.is_none() && last.reply.is_none() => {
                    last.receipts.extend(report.receipts);
                    (last.marker, last.reply) = (report.marker, report.reply);
                }
                _ => reports.push(report),
            }
        }
        for report in &reports {
            if !self.store_patiently(report).await {
                return Ok(false);
            }
        }
        subscription
            .ack(
                &deliveries
                    .iter()
                    .map(|delivery| delivery.tag)
                    .collect::<Vec<_>>(),
            )
            .await
            .map(|()| true)
    }

    async fn store_report(&self, report: &Report) -> Result<(), Error> {
        self.store
            .record_receipts(&report.consumer, &report.receipts)
            .await?;
        metrics::counter!("outbox_receipts_total").increment(report.receipts.len() as u64);
        if let Some(cutoff) = report
            .marker
            .as_deref()
            .and_then(|marker| DateTime::parse_from_rfc3339(marker).ok())
        {
            self.store
                .marker_answered(&report.consumer, cutoff.to_utc())
                .await?;
            self.marker_answered.notify_one();
        }
        self.note_answer(report).await
    }
}

/// Anyone can write to the receipt queue, and nothing that they write may stop the reader.
fn readable(delivery: &Delivery) -> Option<Report> {
    let mut report = serde_json::from_slice::<Report>(&delivery.message.body)
        .ok()
        .filter(|report| {
            guard::check_name("consumer", Some(&report.consumer), 120).is_ok()
                && report.receipts.iter().all(|receipt| {
                    receipt.status != DeliveryStatus::Awaiting
                        && receipt.revision > 0
                        && (1970..=9999).contains(&receipt.at_utc.year())
                })
        })?;
    for receipt in &mut report.receipts {
        receipt.error = receipt.error.as_deref().map(storable);
    }
    Some(report)
}
