//! Asks the consumers whose receipts are overdue whether they have caught up.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::future::join_all;
use tokio::time::sleep;

use super::context::Context;
use crate::{
    broker::{Outcome, Queue},
    control::MarkerBody,
    error::Error,
};

const RETRY_DELAY: Duration = Duration::from_secs(2);

pub(super) struct MarkerSender<'a> {
    context: &'a Context,
    consumers: Vec<String>,

    /// The cutoff of each consumer's marker that has yet to reach its queue.
    unsent: BTreeMap<String, DateTime<Utc>>,
}

impl<'a> MarkerSender<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            consumers: context.outbox.consumer_names().cloned().collect(),
            unsent: BTreeMap::new(),
        }
    }

    pub async fn run(mut self) {
        let part = self.context.reconciler_task.part("sending markers");
        loop {
            self.context.status.until_running().await;
            part.observe(self.send_due_markers().await);

            let pause = if self.unsent.is_empty() {
                self.context.options.idle_pause()
            } else {
                RETRY_DELAY
            };
            sleep(pause).await;
        }
    }

    async fn send_due_markers(&mut self) -> Result<(), Error> {
        let context = self.context;
        context.queues.prepare().await?;

        let overdue_after = context.options.reconcile_after;
        let due = context
            .store
            .due_markers(&self.consumers, overdue_after)
            .await?;
        if !due.is_empty() {
            context.signals.receipt_queue_suspected.notify_one();
        }
        for marker in due {
            self.unsent.insert(marker.consumer, marker.cutoff);
        }
        if self.unsent.is_empty() {
            return Ok(());
        }

        // The broker returns no event while any queue is bound to it, so this is the first sign
        // that one of several queues was deleted.
        context.queues.declare().await?;

        let markers = std::mem::take(&mut self.unsent);
        let sends = markers
            .iter()
            .map(|(consumer, cutoff)| self.send_marker(consumer, *cutoff));
        let results = join_all(sends).await;
        for ((consumer, cutoff), is_sent) in markers.into_iter().zip(results) {
            if !is_sent {
                self.unsent.insert(consumer, cutoff);
            }
        }
        Ok(())
    }

    /// True if the marker has reached the consumer's queue.
    async fn send_marker(&self, consumer: &str, cutoff: DateTime<Utc>) -> bool {
        let context = self.context;
        let queue = Queue::events(consumer, Vec::new());
        let marker = MarkerBody::new(context.outbox.source(), cutoff, None);
        let outcomes = context.broker.publish(&[marker.addressed_to(&queue)]).await;

        let part = context
            .reconciler_task
            .part(format!("a marker for {}", queue.name));
        if part.observe(Outcome::all_confirmed(&outcomes)).is_none() {
            return false;
        }
        metrics::counter!("outbox_markers_total", "consumer" => consumer.to_owned()).increment(1);
        true
    }
}
