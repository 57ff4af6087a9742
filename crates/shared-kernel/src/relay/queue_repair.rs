//! Replaces queues that have died, on a broker that has [`QueueRepair`].
//!
//! A replaced queue is empty, which is safe because nothing is only in a queue. A lost receipt is
//! asked for again, and a lost event is sent again once its receipt is found to be missing.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::context::Context;
use crate::{
    broker::{Queue, QueueRepair},
    error::Error,
    task::Task,
};

const PROBE_INTERVAL: Duration = Duration::from_secs(5);
/// A queue that only lost its leader has another well within this time.
const ELECTION_TIMEOUT: Duration = Duration::from_secs(15);
const NO_LEADER: &str = "it has no leader, and will be replaced";

/// Probes the relay's own receipt queue whenever another loop suspects it.
pub(super) struct ReceiptQueueWatcher<'a> {
    context: &'a Context,
    queue: Queue,
    task: Task,
}

impl<'a> ReceiptQueueWatcher<'a> {
    pub fn new(context: &'a Context) -> Self {
        let queue = Queue::receipts(context.outbox.source());
        let task = context
            .reconciler_task
            .part(format!("the queue {}", queue.name));
        Self {
            context,
            queue,
            task,
        }
    }

    pub async fn run(self) {
        let Some(repair) = self.context.broker.queue_repair() else {
            return;
        };
        loop {
            self.context
                .signals
                .receipt_queue_suspected
                .notified()
                .await;
            let outcome = self.replace_if_it_stays_dead(repair).await;
            finish_probe(&self.task, outcome);
            sleep(PROBE_INTERVAL).await;
        }
    }

    async fn replace_if_it_stays_dead(&self, repair: &dyn QueueRepair) -> Result<(), Error> {
        let since = Instant::now();
        while repair.is_dead(&self.queue).await? {
            if since.elapsed() >= ELECTION_TIMEOUT {
                repair.replace(&self.queue).await?;
                metrics::counter!("outbox_queues_replaced_total").increment(1);
                tracing::warn!(
                    queue = self.queue.name,
                    "replaced the receipt queue, which had no leader"
                );
                break;
            }
            self.task.failed(NO_LEADER);
            sleep(PROBE_INTERVAL).await;
        }
        Ok(())
    }
}

/// Probes one consumer's queue at intervals.
pub(super) struct EventQueueWatcher<'a> {
    context: &'a Context,
    repair: &'a dyn QueueRepair,
    queue: &'a Queue,
    task: Task,
}

impl<'a> EventQueueWatcher<'a> {
    /// Runs a watcher for each named consumer.
    pub async fn run_all(context: &'a Context) {
        let Some(repair) = context.broker.queue_repair() else {
            return;
        };
        let watchers = context.outbox.consumer_queues().map(|queue| Self {
            context,
            repair,
            queue,
            task: context
                .reconciler_task
                .part(format!("the queue {}", queue.name)),
        });
        join_all(watchers.map(Self::run)).await;
    }

    async fn run(self) {
        let pause = (self.context.options.reconcile_after / 4).max(PROBE_INTERVAL);
        loop {
            sleep(pause).await;
            self.context.status.until_running().await;
            let outcome = self.replace_if_it_stays_lost().await;
            finish_probe(&self.task, outcome);
        }
    }

    async fn replace_if_it_stays_lost(&self) -> Result<(), Error> {
        let since = Instant::now();
        // The wait costs little, since nothing is sent again before `reconcile_after` anyway.
        let wait = self.context.options.reconcile_after.max(ELECTION_TIMEOUT);
        while self.repair.is_lost(self.queue).await? {
            self.task.failed(NO_LEADER);
            sleep(PROBE_INTERVAL).await;
            if since.elapsed() >= wait && self.repair.replace_if_lost(self.queue).await? {
                metrics::counter!("outbox_queues_replaced_total").increment(1);
                tracing::warn!(
                    queue = self.queue.name,
                    "replaced an event queue that had no leader; its events are sent again"
                );
                break;
            }
        }
        Ok(())
    }
}

/// A probe that fails says nothing against the queue, so the task does not stay Failing.
fn finish_probe(task: &Task, outcome: Result<(), Error>) {
    task.clear_failure();
    if let Err(error) = outcome {
        task.record_error(error);
    }
}
