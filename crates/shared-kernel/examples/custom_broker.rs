//! A broker of your own, checked by the conformance suite: `cargo run --example custom_broker`
//!
//! This one keeps each queue as a log with acknowledged offsets, as a stream broker would.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use shared_kernel::{
    Error,
    adapter::{
        Broker, Delivery, Message, Outcome, Outgoing, Queue, Route, Subscription, topic_matches,
    },
    async_trait, conformance,
};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

#[derive(Default)]
struct Log {
    bindings: Mutex<BTreeSet<String>>,
    messages: watch::Sender<Vec<Message>>,

    /// Whoever holds this lock is the one active subscriber.
    acknowledged: Arc<Mutex<BTreeSet<u64>>>,
}

impl Log {
    async fn is_bound_to(&self, key: &str) -> bool {
        let bindings = self.bindings.lock().await;
        bindings.iter().any(|pattern| topic_matches(pattern, key))
    }
}

#[derive(Default)]
struct LogBroker {
    /// By the queue's name.
    logs: Mutex<HashMap<String, Arc<Log>>>,
}

#[async_trait]
impl Broker for LogBroker {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        let mut logs = self.logs.lock().await;
        for queue in queues {
            let log = logs.entry(queue.name.clone()).or_default();
            log.bindings.lock().await.extend(queue.bindings.clone());
        }
        Ok(())
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let logs = self.logs.lock().await;
        let mut outcomes = Vec::new();
        for Outgoing { route, message, .. } in batch {
            // This is the outcome if the message reaches no queue.
            let mut outcome = match route {
                Route::Topic {
                    mandatory: false, ..
                } => Outcome::Confirmed,
                _ => Outcome::Returned,
            };
            for (name, log) in logs.iter() {
                let is_target = match route {
                    Route::Topic { key, .. } => log.is_bound_to(key).await,
                    Route::Queue(queue) => queue == name,
                };
                if is_target {
                    log.messages
                        .send_modify(|messages| messages.push(message.clone()));
                    outcome = Outcome::Confirmed;
                }
            }
            outcomes.push(outcome);
        }
        outcomes
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        self.declare(std::slice::from_ref(queue)).await?;
        let log = Arc::clone(&self.logs.lock().await[&queue.name]);
        let acknowledged = Arc::clone(&log.acknowledged).try_lock_owned().ok();
        Ok(Box::new(Reader {
            log,
            acknowledged,
            next_offset: 0,
            credit: prefetch.into(),
        }))
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        let logs = self.logs.lock().await;
        let Some(log) = logs.get(queue) else {
            return Ok(None);
        };
        let acknowledged = log
            .acknowledged
            .try_lock()
            .map_or(0, |offsets| offsets.len());
        let unread = log.messages.borrow().len() - acknowledged;
        Ok(Some(unread as u64))
    }
}

/// A delivery's tag is its offset in the log.
struct Reader {
    log: Arc<Log>,

    /// `None` while another subscriber is the active one.
    acknowledged: Option<OwnedMutexGuard<BTreeSet<u64>>>,
    next_offset: u64,

    /// How many more deliveries it may have unacknowledged.
    credit: usize,
}

#[async_trait]
impl Subscription for Reader {
    async fn next(&mut self) -> Result<Delivery, Error> {
        let acknowledged = match &mut self.acknowledged {
            Some(acknowledged) => acknowledged,
            standby => standby.insert(Arc::clone(&self.log.acknowledged).lock_owned().await),
        };
        let mut offset = self.next_offset;
        while acknowledged.contains(&offset) {
            offset += 1;
        }

        let mut changes = self.log.messages.subscribe();
        let messages = changes
            .wait_for(|messages| self.credit > 0 && messages.len() > offset as usize)
            .await
            .map_err(|_| Error::Unavailable("the log is gone".into()))?;
        self.next_offset = offset + 1;
        self.credit -= 1;
        Ok(Delivery::new(offset, messages[offset as usize].clone()))
    }

    async fn ack(&mut self, tags: &[u64]) -> Result<(), Error> {
        if let Some(acknowledged) = &mut self.acknowledged {
            acknowledged.extend(tags);
        }
        self.credit += tags.len();
        Ok(())
    }

    /// Dropping the reader frees the lock for the next subscriber.
    async fn close(self: Box<Self>) {}
}

#[tokio::main]
async fn main() {
    conformance::check_broker(&LogBroker::default()).await;
    println!("the broker keeps every rule");
}

#[tokio::test]
async fn it_keeps_every_rule() {
    conformance::check_broker(&LogBroker::default()).await;
}
