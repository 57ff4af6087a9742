//! Sends again what a consumer never got, and what an operator replays.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use tokio::time::timeout;

use super::context::Context;
use crate::{broker::Outcome, error::Error, store::Resend};

pub(super) struct Resender<'a> {
    context: &'a Context,
}

impl<'a> Resender<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context }
    }

    pub async fn run(self) {
        let context = self.context;
        let part = context.reconciler_task.part("resending");
        loop {
            context.status.until_running().await;
            let may_have_more = part.observe(self.resend_batch().await).unwrap_or(false);
            if !may_have_more {
                let woken = context.signals.resends_may_be_due.notified();
                let _ = timeout(context.options.idle_pause(), woken).await;
            }
        }
    }

    /// True if there may be more to resend at once.
    async fn resend_batch(&self) -> Result<bool, Error> {
        let context = self.context;
        context.queues.prepare().await?;
        let max_rows = context.options.batch_size.max(1);
        let resends = context
            .store
            .claim_resends(max_rows, context.options.claim_timeout)
            .await?;

        // Each queue gets its own publish, since one event may be owed to several queues, and the
        // ids in a publish must be distinct.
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
        let context = self.context;
        let mut resend_ids = Vec::new();
        let mut events = Vec::new();
        for resend in resends.iter().filter(|resend| resend.queue == queue) {
            resend_ids.push(resend.resend_id);
            events.push(
                context
                    .outbox
                    .address_to_queue(resend.message.clone(), queue),
            );
        }
        let outcomes = context.publish_events(&events).await;

        let mut finished = Vec::new();
        let mut confirmed = 0;
        let mut refused = 0;
        for (resend_id, outcome) in resend_ids.into_iter().zip(&outcomes) {
            match outcome {
                Outcome::Confirmed => confirmed += 1,
                // After a broken connection, the event goes again when its lease ends.
                Outcome::Interrupted(_) => continue,
                // What the queue will not take is given up, or it would keep the other queues'
                // resends waiting. If it is owed, it goes again after the next marker.
                _ => refused += 1,
            }
            finished.push(resend_id);
        }
        context.store.finish_resends(&finished).await?;

        metrics::counter!("outbox_resent_total").increment(confirmed);
        tracing::info!(queue, confirmed, "sent events again");
        if let Err(error) = Outcome::all_confirmed(&outcomes) {
            let part = context
                .reconciler_task
                .part(format!("resending to {queue}"));
            part.record_error(error);
        }
        if refused > 0 {
            metrics::counter!("outbox_publish_failures_total", "cause" => "refused")
                .increment(refused);
            tracing::error!(
                queue,
                refused,
                "the queue refused events that were sent again; a replay must be repeated"
            );
        }
        Ok(())
    }
}
