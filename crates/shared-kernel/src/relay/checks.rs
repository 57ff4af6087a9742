//! Compares notes with each witness, so that a database which has gone back in time is noticed.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::Relay;
use crate::{
    Error,
    broker::Queue,
    control::{MarkerBody, Report},
    recovery::DueCheck,
};

/// Between the pages of a long comparison, so that it leaves the database to other work.
const BREATH: Duration = Duration::from_millis(50);

impl Relay {
    pub(super) async fn check_for_ever(&self) {
        let witnesses = self.outbox.named_witnesses();
        if witnesses.is_empty() {
            return;
        }
        let mut rest = BREATH;
        loop {
            self.status.until_running().await;
            self.reconciler
                .part("checking for a rewind")
                .observe(self.send_checks(&witnesses).await);
            // A healing asks again soon after an answer, and a quiet link must cost next to
            // nothing.
            rest = match timeout(rest.min(self.pause()), self.check_answered.notified()).await {
                Ok(()) => BREATH,
                Err(_) => rest.saturating_mul(2),
            };
            sleep(BREATH).await;
        }
    }

    async fn send_checks(&self, witnesses: &[String]) -> Result<(), Error> {
        self.queues.prepare().await?;
        let Some(recovery) = self.store.recovery() else {
            return Ok(());
        };
        let due = recovery
            .due_checks(
                self.outbox.source(),
                witnesses,
                self.options.reconcile_after,
            )
            .await?;
        join_all(due.into_iter().map(|check| self.send_check(check))).await;
        Ok(())
    }

    async fn send_check(
        &self,
        DueCheck {
            consumer,
            cutoff,
            check,
            is_repeat,
        }: DueCheck,
    ) {
        let queue = Queue::events(&consumer, Vec::new());
        if is_repeat {
            self.receipts_in_doubt.notify_one();
            // Checks must not pile up for a consumer that is away.
            if matches!(self.broker.depth(&queue.name).await, Ok(Some(1..))) {
                return;
            }
        }
        let marker = MarkerBody::new(self.outbox.source(), cutoff, Some(check));
        let outcomes = self.broker.publish(&[marker.addressed_to(&queue)]).await;
        if let Some(fault) = outcomes.iter().find_map(|outcome| outcome.error()) {
            let part = self.reconciler.part(format!("a check for {}", queue.name));
            part.stumbled(fault);
            // The queue may have been deleted, and an idle relay has no other way to notice.
            self.queues
                .declare()
                .await
                .unwrap_or_else(|error| part.stumbled(error));
        }
    }

    /// Only an outage is an error: anyone can write to the receipt queue, and nonsense must not
    /// stop its reader.
    pub(super) async fn note_answer(&self, report: &Report) -> Result<(), Error> {
        let is_witness = || self.outbox.named_witnesses().contains(&report.consumer);
        let Some(answer) = report.reply.as_ref().filter(|_| is_witness()) else {
            return Ok(());
        };
        let every = self.options.reconcile_after;
        let Some(recovery) = self.store.recovery() else {
            return Ok(());
        };
        let noting = async {
            recovery
                .note_reply(self.outbox.source(), &report.consumer, answer.get()?, every)
                .await
        };
        match noting.await {
            Err(error @ Error::Unavailable(_)) => return Err(error),
            Err(error) => self
                .reconciler
                .part(format!("an answer from {}", report.consumer))
                .stumbled(error),
            Ok(()) => {}
        }
        self.check_answered.notify_one();
        self.marker_answered.notify_one();
        Ok(())
    }
}
