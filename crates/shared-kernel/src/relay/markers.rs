//! Asks the consumers whose receipts are overdue whether they have caught up.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::future::join_all;
use tokio::time::sleep;

use super::Relay;
use crate::{Error, broker::Queue, control::MarkerBody};

const SEND_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The cutoff of each consumer's marker that has yet to reach its queue.
type Unsent = BTreeMap<String, DateTime<Utc>>;

impl Relay {
    pub(super) async fn send_markers_for_ever(&self) {
        let mut unsent = Unsent::new();
        loop {
            self.status.until_running().await;
            self.reconciler
                .part("sending markers")
                .observe(self.send_markers(&mut unsent).await);
            sleep(if unsent.is_empty() {
                self.pause()
            } else {
                SEND_AGAIN_AFTER
            })
            .await;
        }
    }

    async fn send_markers(&self, unsent: &mut Unsent) -> Result<(), Error> {
        self.queues.prepare().await?;
        let names: Vec<String> = self
            .outbox
            .consumers()
            .iter()
            .map(|(name, _)| name.clone())
            .collect();
        let due = self
            .store
            .due_markers(&names, self.options.reconcile_after)
            .await?;
        if !due.is_empty() {
            self.receipts_in_doubt.notify_one();
        }
        unsent.extend(
            due.into_iter()
                .map(|marker| (marker.consumer, marker.cutoff)),
        );
        if unsent.is_empty() {
            return Ok(());
        }
        // A deleted queue returns nothing while another queue is bound, so it is only noticed here.
        self.queues.declare().await?;
        let sending = unsent
            .iter()
            .map(|(consumer, cutoff)| self.send_marker(consumer, *cutoff));
        let mut are_sent = join_all(sending).await.into_iter();
        unsent.retain(|_, _| are_sent.next() == Some(false));
        Ok(())
    }

    async fn send_marker(&self, consumer: &str, cutoff: DateTime<Utc>) -> bool {
        let body = MarkerBody::new(self.outbox.source(), cutoff, None);
        let queue = Queue::events(consumer, Vec::new());
        let outcomes = self.broker.publish(&[body.addressed_to(&queue)]).await;
        let outcome = outcomes
            .iter()
            .find_map(|outcome| outcome.error())
            .map_or(Ok(()), Err);
        let is_sent = self
            .reconciler
            .part(format!("a marker for {}", queue.name))
            .observe(outcome)
            .is_some();
        if is_sent {
            metrics::counter!("outbox_markers_total", "consumer" => consumer.to_owned())
                .increment(1);
        }
        is_sent
    }
}
