//! A topic broker in memory.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use tokio::sync::Notify;

use super::locked;
use crate::{
    Error,
    broker::{Broker, Delivery, Message, Outcome, Outgoing, Queue, Route, Subscription},
    topic::topic_matches,
};

#[derive(Default)]
struct Stored {
    bindings: Vec<String>,
    ready: VecDeque<Message>,
    /// The first is the active one.
    subscribers: Vec<uuid::Uuid>,
}

#[derive(Default)]
struct Shared {
    queues: Mutex<HashMap<String, Stored>>,
    changed: Notify,
}

/// A broker within one process.
#[derive(Default)]
pub struct MemoryBroker(Arc<Shared>);

#[async_trait]
impl Broker for MemoryBroker {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        let mut stored = locked(&self.0.queues);
        for queue in queues {
            let bindings = &mut stored.entry(queue.name.clone()).or_default().bindings;
            bindings.retain(|pattern| !queue.bindings.contains(pattern));
            bindings.extend_from_slice(&queue.bindings);
        }
        Ok(())
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let mut queues = locked(&self.0.queues);
        let route = |Outgoing { route, message }: &Outgoing| {
            let takers = queues.iter_mut().filter(|(name, queue)| match route {
                Route::Topic { key, .. } => queue
                    .bindings
                    .iter()
                    .any(|pattern| topic_matches(pattern, key)),
                Route::Queue(wanted) => wanted == *name,
            });
            let reached = takers
                .map(|(_, queue)| queue.ready.push_back(message.clone()))
                .count();
            if reached > 0
                || matches!(
                    route,
                    Route::Topic {
                        mandatory: false,
                        ..
                    }
                )
            {
                Outcome::Confirmed
            } else {
                Outcome::Returned
            }
        };
        let outcomes = batch.iter().map(route).collect();
        self.0.changed.notify_waiters();
        outcomes
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        self.declare(std::slice::from_ref(queue)).await?;
        let id = uuid::Uuid::now_v7();
        locked(&self.0.queues)
            .entry(queue.name.clone())
            .or_default()
            .subscribers
            .push(id);
        let shared = Arc::clone(&self.0);
        let queue = queue.name.clone();
        Ok(Box::new(Subscriber {
            id,
            shared,
            queue,
            prefetch: prefetch.into(),
            unacked: BTreeMap::new(),
            last_tag: 0,
        }))
    }

    async fn unbind(&self, queue: &Queue) -> Result<(), Error> {
        if let Some(stored) = locked(&self.0.queues).get_mut(&queue.name) {
            stored
                .bindings
                .retain(|pattern| !queue.bindings.contains(pattern));
        }
        Ok(())
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        Ok(locked(&self.0.queues)
            .get(queue)
            .map(|queue| queue.ready.len() as u64))
    }
}

struct Subscriber {
    id: uuid::Uuid,
    shared: Arc<Shared>,
    queue: String,
    prefetch: usize,
    unacked: BTreeMap<u64, Message>,
    last_tag: u64,
}

#[async_trait]
impl Subscription for Subscriber {
    async fn next(&mut self) -> Result<Delivery, Error> {
        loop {
            let changed = self.shared.changed.notified();
            let taken = locked(&self.shared.queues)
                .get_mut(&self.queue)
                .filter(|queue| {
                    queue.subscribers.first() == Some(&self.id)
                        && self.unacked.len() < self.prefetch
                })
                .and_then(|queue| queue.ready.pop_front());
            if let Some(message) = taken {
                self.last_tag += 1;
                self.unacked.insert(self.last_tag, message.clone());
                return Ok(Delivery::new(self.last_tag, message));
            }
            changed.await;
        }
    }

    async fn ack(&mut self, tags: &[u64]) -> Result<(), Error> {
        self.unacked.retain(|tag, _| !tags.contains(tag));
        Ok(())
    }

    async fn close(self: Box<Self>) {}
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        if let Some(queue) = locked(&self.shared.queues).get_mut(&self.queue) {
            queue.subscribers.retain(|id| *id != self.id);
            std::mem::take(&mut self.unacked)
                .into_values()
                .rev()
                .for_each(|message| queue.ready.push_front(message));
        }
        self.shared.changed.notify_waiters();
    }
}
