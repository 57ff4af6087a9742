//! Sends again what a consumer never got, and what an operator replays.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use tokio::time::timeout;

use super::Relay;
use crate::{Error, broker::Outcome, store::Resend};

impl Relay {
    pub(super) async fn resend_for_ever(&self) {
        loop {
            self.status.until_running().await;
            if self
                .reconciler
                .part("resending")
                .observe(self.resend().await)
                != Some(true)
            {
                let _ = timeout(self.pause(), self.marker_answered.notified()).await;
            }
        }
    }

    /// True if there may be more to resend at once.
    async fn resend(&self) -> Result<bool, Error> {
        self.queues.prepare().await?;
        let resends = self
            .store
            .claim_resends(self.options.batch_size.max(1), self.options.claim_timeout)
            .await?;
        // Queue by queue, since one event may be owed to several and ids must be distinct in a
        // batch.
        let queues: BTreeSet<&str> = resends.iter().map(|resend| resend.queue.as_str()).collect();
        try_join_all(
            queues
                .into_iter()
                .map(|queue| self.resend_to(queue, &resends)),
        )
        .await?;
        Ok(!resends.is_empty())
    }

    async fn resend_to(&self, queue: &str, resends: &[Resend]) -> Result<(), Error> {
        let (ids, batch): (Vec<i64>, Vec<_>) = resends
            .iter()
            .filter(|resend| resend.queue == queue)
            .map(|resend| {
                (
                    resend.resend_id,
                    self.outbox
                        .outgoing(resend.message.clone(), Some(queue.to_owned())),
                )
            })
            .unzip();
        let outcomes = self.publish(&batch).await;
        let confirmed = outcomes
            .iter()
            .filter(|outcome| **outcome == Outcome::Confirmed)
            .count();
        // After a broken link it goes again when its lease ends. What a queue will not take is
        // given up, or it would keep the other queues' resends waiting; if it is owed, it goes
        // after the next marker.
        let is_over = |outcome: &Outcome| !outcome.is_unknown() || outcome.blames_a_queue();
        let over: Vec<i64> = ids
            .into_iter()
            .zip(&outcomes)
            .filter(|(_, outcome)| is_over(outcome))
            .map(|(id, _)| id)
            .collect();
        self.store.finish_resends(&over).await?;
        metrics::counter!("outbox_resent_total").increment(confirmed as u64);
        tracing::info!(queue, confirmed, "sent events again");
        if let Some(fault) = outcomes.iter().find_map(Outcome::error) {
            self.reconciler
                .part(format!("resending to {queue}"))
                .stumbled(fault);
        }
        if let refused @ 1.. = over.len() - confirmed {
            metrics::counter!("outbox_publish_failures_total", "cause" => "refused")
                .increment(refused as u64);
            tracing::error!(
                queue,
                refused,
                "the queue refused events that were sent again; a replay must be repeated"
            );
        }
        Ok(())
    }
}
