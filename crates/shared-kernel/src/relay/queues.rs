//! Declaring the relay's queues, so that one which cannot be declared stops no other.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use crate::{
    Error, Task,
    broker::{Broker, Queue},
};

const TRY_AGAIN_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Queues {
    all: Vec<Queue>,
    broker: Arc<dyn Broker>,
    task: Task,
    /// Since when each queue could not be declared, by name.
    missing: Mutex<BTreeMap<String, Instant>>,
}

impl Queues {
    pub fn new(all: Vec<Queue>, broker: Arc<dyn Broker>, task: Task) -> Self {
        Self { all, broker, task, missing: Mutex::default() }
    }

    fn missing(&self) -> MutexGuard<'_, BTreeMap<String, Instant>> {
        self.missing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn those(&self, are_missing: bool) -> Vec<Queue> {
        let missing = self.missing();
        self.all.iter().filter(|queue| missing.contains_key(&queue.name) == are_missing).cloned().collect()
    }

    /// One of these queues that is missing, and for how long.
    pub fn missing_among<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> Option<(&'a str, Duration)> {
        let missing = self.missing();
        if missing.is_empty() { None } else { names.find_map(|name| Some((name, missing.get(name)?.elapsed()))) }
    }

    /// Succeeds if the broker takes messages, and each queue is either declared or known to be missing.
    pub async fn prepare(&self) -> Result<(), Error> {
        let usable = self.those(false);
        if self.broker.prepare(&usable).await.is_ok() { Ok(()) } else { self.declare_each(usable).await }
    }

    /// As [`prepare`](Self::prepare), whatever was declared before.
    pub async fn declare(&self) -> Result<(), Error> {
        let usable = self.those(false);
        if self.broker.declare(&usable).await.is_ok() { Ok(()) } else { self.declare_each(usable).await }
    }

    async fn declare_each(&self, queues: Vec<Queue>) -> Result<(), Error> {
        self.broker.prepare(&[]).await?;
        for queue in queues {
            let part = self.task.part(format!("declaring {}", queue.name));
            let declared = self.broker.declare(std::slice::from_ref(&queue)).await;
            if declared.is_err() {
                // A queue is not blamed for a broker that has just gone away.
                self.broker.declare(&[]).await?;
            }
            match part.observe(declared) {
                Some(()) => drop(self.missing().remove(&queue.name)),
                None => drop(self.missing().entry(queue.name).or_insert_with(Instant::now)),
            }
        }
        Ok(())
    }

    pub async fn declare_missing_for_ever(&self) {
        loop {
            sleep(TRY_AGAIN_AFTER).await;
            let missing = self.those(true);
            if !missing.is_empty()
                && let Err(error) = self.declare_each(missing).await
            {
                self.task.part("declaring queues").stumbled(error);
            }
        }
    }
}
