//! A topic broker in memory.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{
    broker::{Broker, Delivery, Message, Outcome, Outgoing, Queue, Route, Subscription},
    error::Error,
    mutex::lock,
    topic::topic_matches,
};

#[derive(Default)]
struct StoredQueue {
    bindings: Vec<String>,
    ready: VecDeque<Message>,

    /// The first is the active one.
    subscribers: Vec<Uuid>,
}

#[derive(Default)]
struct Shared {
    queues: Mutex<HashMap<String, StoredQueue>>,
    changed: Notify,
}

/// A broker within one process.
#[derive(Default)]
pub struct MemoryBroker {
    shared: Arc<Shared>,
}

#[async_trait]
impl Broker for MemoryBroker {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        let mut stored = lock(&self.shared.queues);
        for queue in queues {
            let bindings = &mut stored.entry(queue.name.clone()).or_default().bindings;
            bindings.retain(|pattern| !queue.bindings.contains(pattern));
            bindings.extend_from_slice(&queue.bindings);
        }
        Ok(())
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let mut queues = lock(&self.shared.queues);
        let mut outcomes = Vec::with_capacity(batch.len());
        for outgoing in batch {
            outcomes.push(route(&mut queues, outgoing));
        }
        self.shared.changed.notify_waiters();
        outcomes
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        self.declare(std::slice::from_ref(queue)).await?;

        let id = Uuid::now_v7();
        let mut queues = lock(&self.shared.queues);
        queues
            .entry(queue.name.clone())
            .or_default()
            .subscribers
            .push(id);
        Ok(Box::new(Subscriber {
            id,
            shared: Arc::clone(&self.shared),
            queue: queue.name.clone(),
            prefetch: prefetch.into(),
            unacked: BTreeMap::new(),
            last_tag: 0,
        }))
    }

    async fn unbind(&self, queue: &Queue) -> Result<(), Error> {
        if let Some(stored) = lock(&self.shared.queues).get_mut(&queue.name) {
            stored
                .bindings
                .retain(|pattern| !queue.bindings.contains(pattern));
        }
        Ok(())
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        let queues = lock(&self.shared.queues);
        Ok(queues.get(queue).map(|stored| stored.ready.len() as u64))
    }
}

fn route(queues: &mut HashMap<String, StoredQueue>, outgoing: &Outgoing) -> Outcome {
    let mut outcome = match outgoing.route {
        Route::Topic {
            mandatory: false, ..
        } => Outcome::Confirmed,
        _ => Outcome::Returned,
    };
    for (name, queue) in queues {
        let is_target = match &outgoing.route {
            Route::Topic { key, .. } => queue
                .bindings
                .iter()
                .any(|pattern| topic_matches(pattern, key)),
            Route::Queue(target) => target == name,
        };
        if is_target {
            queue.ready.push_back(outgoing.message.clone());
            outcome = Outcome::Confirmed;
        }
    }
    outcome
}

struct Subscriber {
    id: Uuid,
    shared: Arc<Shared>,
    queue: String,
    prefetch: usize,
    unacked: BTreeMap<u64, Message>,
    last_tag: u64,
}

impl Subscriber {
    fn take_ready(&self) -> Option<Message> {
        let mut queues = lock(&self.shared.queues);
        let queue = queues.get_mut(&self.queue)?;
        let is_active = queue.subscribers.first() == Some(&self.id);
        if !is_active || self.unacked.len() >= self.prefetch {
            return None;
        }
        queue.ready.pop_front()
    }
}

#[async_trait]
impl Subscription for Subscriber {
    async fn next(&mut self) -> Result<Delivery, Error> {
        loop {
            // This comes before the look at the queue, so that no change in between is missed.
            let changed = self.shared.changed.notified();
            if let Some(message) = self.take_ready() {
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

    /// Dropping the subscriber does the work.
    async fn close(self: Box<Self>) {}
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        if let Some(queue) = lock(&self.shared.queues).get_mut(&self.queue) {
            queue.subscribers.retain(|id| *id != self.id);
            while let Some((_, message)) = self.unacked.pop_last() {
                queue.ready.push_front(message);
            }
        }
        self.shared.changed.notify_waiters();
    }
}
