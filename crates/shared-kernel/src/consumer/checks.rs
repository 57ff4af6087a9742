//! Answers the checks of the [recovery protocol](crate::recovery).
//!
//! The session hands a check over once every event that was ahead of it has an outcome. The answer
//! is then made in a loop of its own, so that a slow one holds up no event.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{sync::Notify, time::sleep};

use super::reporter::Reporter;
use crate::{
    backoff::Backoff,
    broker::{Broker, Queue},
    control::Lenient,
    error::Error,
    mutex::lock,
    recovery::{Answer, Check, InboxRecovery},
    task::Task,
    timeout::with_timeout,
};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

/// The producers that this consumer trusts, and their unanswered checks.
#[derive(Default)]
pub(super) struct Witnesses {
    producers: BTreeSet<String>,

    /// It is set together with the first producers.
    store: Option<Arc<dyn InboxRecovery>>,

    /// By producer. A newer check replaces an older one.
    pending: Mutex<BTreeMap<String, PendingCheck>>,
    check_arrived: Notify,
}

struct PendingCheck {
    /// The marker that carried the check, to be echoed with the answer.
    marker: String,
    check: Lenient<Check>,
}

impl Witnesses {
    pub fn add(&mut self, store: Arc<dyn InboxRecovery>, producers: impl Iterator<Item = String>) {
        self.store = Some(store);
        self.producers.extend(producers);
    }

    pub fn contains(&self, producer: &str) -> bool {
        self.producers.contains(producer)
    }

    pub fn enqueue_check(&self, producer: String, marker: String, check: Lenient<Check>) {
        lock(&self.pending).insert(producer, PendingCheck { marker, check });
        self.check_arrived.notify_one();
    }

    pub async fn request_checks(&self, broker: &dyn Broker, reporter: &Reporter) {
        for producer in &self.producers {
            let queue = Queue::receipts(producer);
            let depth = with_timeout(LOOKUP_TIMEOUT, "broker", broker.depth(&queue.name)).await;
            // A producer that has no receipt queue has yet to start, and sends a check when it
            // does.
            if !matches!(depth, Ok(None)) {
                reporter.request_check(producer.clone());
            }
        }
    }

    /// Answers the checks as they arrive, for as long as the consumer runs.
    pub async fn answer_checks(&self, consumer: &str, task: &Task, reporter: &Reporter) {
        let Some(store) = self.store.as_deref() else {
            return;
        };
        loop {
            self.check_arrived.notified().await;
            let checks = std::mem::take(&mut *lock(&self.pending));
            for (producer, PendingCheck { marker, check }) in checks {
                let part = task.part(format!("a check from {producer}"));
                let answered = match check.get() {
                    Ok(check) => {
                        answer_with_retries(store, consumer, &producer, check, &part).await
                    }
                    Err(error) => Err(error),
                };

                // Anyone can write to the queue, so a check may be nonsense. Its marker is still
                // echoed.
                if let Err(error) = &answered {
                    part.record_error(error);
                }
                reporter.echo_marker(producer, marker, answered.ok());
            }
        }
    }
}

/// Waits out any outage of the store.
async fn answer_with_retries(
    store: &dyn InboxRecovery,
    consumer: &str,
    producer: &str,
    check: &Check,
    task: &Task,
) -> Result<Answer, Error> {
    let mut failures = 0;
    loop {
        match store.answer_check(consumer, producer, check).await {
            Err(error @ Error::Unavailable(_)) => task.failed(error),
            answered => {
                task.clear_failure();
                return answered;
            }
        }
        failures += 1;
        sleep(Backoff::RECONNECT.after(failures)).await;
    }
}
