//! A broker of your own, checked by the conformance suite: `cargo run --example custom_broker`
//!
//! This one keeps each queue as a log with acknowledged places, as a stream broker would.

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
    /// Whoever holds this is the one active subscriber.
    acknowledged: Arc<Mutex<BTreeSet<u64>>>,
}

#[derive(Default)]
struct LogBroker(Mutex<HashMap<String, Arc<Log>>>);

#[async_trait]
impl Broker for LogBroker {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        let mut logs = self.0.lock().await;
        for queue in queues {
            logs.entry(queue.name.clone())
                .or_default()
                .bindings
                .lock()
                .await
                .extend(queue.bindings.clone());
        }
        Ok(())
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let logs = self.0.lock().await;
        let mut outcomes = Vec::new();
        for Outgoing { route, message, .. } in batch {
            let mut is_done = matches!(
                route,
                Route::Topic {
                    mandatory: false,
                    ..
                }
            );
            for (name, log) in logs.iter() {
                let is_for_it = match route {
                    Route::Topic { key, .. } => log
                        .bindings
                        .lock()
                        .await
                        .iter()
                        .any(|bound| topic_matches(bound, key)),
                    Route::Queue(queue) => queue == name,
                };
                if is_for_it {
                    log.messages
                        .send_modify(|messages| messages.push(message.clone()));
                    is_done = true;
                }
            }
            outcomes.push(if is_done {
                Outcome::Confirmed
            } else {
                Outcome::Returned
            });
        }
        outcomes
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        self.declare(std::slice::from_ref(queue)).await?;
        let log = Arc::clone(&self.0.lock().await[&queue.name]);
        let turn = Arc::clone(&log.acknowledged).try_lock_owned().ok();
        Ok(Box::new(Reader {
            log,
            turn,
            next: 0,
            room: prefetch.into(),
        }))
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        let unread = |log: &Arc<Log>| {
            log.messages.borrow().len() - log.acknowledged.try_lock().map_or(0, |done| done.len())
        };
        Ok(self.0.lock().await.get(queue).map(|log| unread(log) as u64))
    }
}

struct Reader {
    log: Arc<Log>,
    turn: Option<OwnedMutexGuard<BTreeSet<u64>>>,
    next: u64,
    room: usize,
}

#[async_trait]
impl Subscription for Reader {
    async fn next(&mut self) -> Result<Delivery, Error> {
        let acknowledged = match &mut self.turn {
            Some(turn) => turn,
            waiting => waiting.insert(Arc::clone(&self.log.acknowledged).lock_owned().await),
        };
        let tag = (self.next..)
            .find(|tag| !acknowledged.contains(tag))
            .unwrap_or(self.next);
        let mut messages = self.log.messages.subscribe();
        let arrived = messages
            .wait_for(|messages| self.room > 0 && messages.len() > tag as usize)
            .await;
        let message = arrived.map_err(|_| Error::Unavailable("the log is gone".into()))?
            [tag as usize]
            .clone();
        (self.next, self.room) = (tag + 1, self.room - 1);
        Ok(Delivery::new(tag, message))
    }

    async fn ack(&mut self, tags: &[u64]) -> Result<(), Error> {
        self.turn
            .iter_mut()
            .for_each(|acknowledged| acknowledged.extend(tags));
        self.room += tags.len();
        Ok(())
    }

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
