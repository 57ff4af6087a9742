//! What the relay's loops share.

use std::sync::Arc;

use tokio::sync::Notify;

use super::{options::RelayOptions, queues::Queues};
use crate::{
    broker::{Broker, Outcome, Outgoing, Queue},
    outbox::Outbox,
    status::StatusHandle,
    store::OutboxStore,
    task::Task,
};

pub(super) struct Context {
    pub outbox: Outbox,
    pub store: Arc<dyn OutboxStore>,
    pub broker: Arc<dyn Broker>,
    pub options: RelayOptions,
    pub queues: Queues,
    pub signals: Signals,
    pub status: StatusHandle,
    pub relay_task: Task,
    pub reconciler_task: Task,
}

/// How one loop wakes another.
#[derive(Default)]
pub(super) struct Signals {
    /// Wakes the resender, since a consumer's reply may have shown that events were lost.
    pub resends_may_be_due: Notify,

    /// Wakes the check sender, since a reply may have brought the next check forward.
    pub check_answered: Notify,

    /// Wakes the receipt queue's watcher, since that queue cannot be read or receipts are missing.
    pub receipt_queue_suspected: Notify,
}

impl Context {
    pub fn new(outbox: Outbox, store: Arc<dyn OutboxStore>, broker: Arc<dyn Broker>) -> Self {
        let relay_task = Task::new("relay");
        let reconciler_task = Task::new("reconciler");

        let mut queues: Vec<Queue> = outbox.consumer_queues().cloned().collect();
        queues.push(Queue::receipts(outbox.source()));

        Self {
            queues: Queues::new(queues, Arc::clone(&broker), relay_task.clone()),
            outbox,
            store,
            broker,
            options: RelayOptions::default(),
            signals: Signals::default(),
            status: StatusHandle::of([&relay_task, &reconciler_task]),
            relay_task,
            reconciler_task,
        }
    }

    /// Publishes events. A return may only mean that someone deleted a queue, so the queues are
    /// then declared anew, and the returned events get a second try.
    pub async fn publish_events(&self, events: &[Outgoing]) -> Vec<Outcome> {
        let mut outcomes = self.broker.publish(events).await;
        let returned: Vec<usize> = (0..outcomes.len())
            .filter(|&index| outcomes[index] == Outcome::Returned)
            .collect();
        if returned.is_empty() {
            return outcomes;
        }

        let retries: Vec<_> = returned
            .iter()
            .map(|&index| events[index].clone())
            .collect();
        let retry_outcomes = match self.queues.declare().await {
            Ok(()) => self.broker.publish(&retries).await,
            Err(error) => vec![Outcome::Interrupted(error.to_string()); retries.len()],
        };
        for (index, outcome) in returned.into_iter().zip(retry_outcomes) {
            outcomes[index] = outcome;
        }
        outcomes
    }
}
