//! Sends the checks of the [recovery protocol](crate::recovery) to each witness. The store decides
//! when one is due, and the receipt reader takes in the answers.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::context::Context;
use crate::{
    broker::{Outcome, Queue},
    control::MarkerBody,
    error::Error,
    recovery::{DueCheck, OutboxRecovery},
};

/// The pause between the pages of a long comparison, which leaves the database to other work.
const PAGE_DELAY: Duration = Duration::from_millis(50);

pub(super) struct CheckSender<'a> {
    context: &'a Context,
    witnesses: Vec<String>,
}

impl<'a> CheckSender<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            witnesses: context.outbox.named_witnesses(),
        }
    }

    pub async fn run(self) {
        if self.witnesses.is_empty() {
            return;
        }
        let context = self.context;
        let recovery = context
            .store
            .recovery()
            .expect("`Relay::new` has checked the store");
        let part = context.reconciler_task.part("checking for a rewind");

        let mut wait = PAGE_DELAY;
        loop {
            context.status.until_running().await;
            part.observe(self.send_due_checks(recovery).await);

            // During a healing, the next check is due soon after an answer. Otherwise the wait
            // grows, so that a quiet link costs next to nothing.
            let answered = context.signals.check_answered.notified();
            wait = match timeout(wait.min(context.options.idle_pause()), answered).await {
                Ok(()) => PAGE_DELAY,
                Err(_) => wait.saturating_mul(2),
            };
            sleep(PAGE_DELAY).await;
        }
    }

    async fn send_due_checks(&self, recovery: &dyn OutboxRecovery) -> Result<(), Error> {
        self.context.queues.prepare().await?;
        let producer = self.context.outbox.source();
        let interval = self.context.options.reconcile_after;
        let due = recovery
            .due_checks(producer, &self.witnesses, interval)
            .await?;
        join_all(due.into_iter().map(|check| self.send_check(check))).await;
        Ok(())
    }

    async fn send_check(&self, due: DueCheck) {
        let context = self.context;
        let queue = Queue::events(&due.consumer, Vec::new());
        if due.is_repeat {
            context.signals.receipt_queue_suspected.notify_one();
            // Checks must not pile up for a consumer that is away.
            if matches!(context.broker.depth(&queue.name).await, Ok(Some(1..))) {
                return;
            }
        }

        let marker = MarkerBody::new(context.outbox.source(), due.cutoff, Some(due.check));
        let outcomes = context.broker.publish(&[marker.addressed_to(&queue)]).await;
        let Err(error) = Outcome::all_confirmed(&outcomes) else {
            return;
        };

        let part = context
            .reconciler_task
            .part(format!("a check for {}", queue.name));
        part.record_error(error);
        // The queue may have been deleted, and an idle relay has no other way to notice.
        if let Err(error) = context.queues.declare().await {
            part.record_error(error);
        }
    }
}
