//! Declaring the relay's queues, so that one which cannot be declared or has died stops no other.

mod replacement;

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
    /// By name.
    missing: Mutex<BTreeMap<String, Missing>>,
}

struct Missing {
    since: Instant,
    /// It could be declared, and confirmed nothing.
    was_silent: bool,
}

impl Queues {
    pub fn new(all: Vec<Queue>, broker: Arc<dyn Broker>, task: Task) -> Self {
        Self {
            all,
            broker,
            task,
            missing: Mutex::default(),
        }
    }

    fn missing(&self) -> MutexGuard<'_, BTreeMap<String, Missing>> {
        self.missing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn those(&self, are_missing: bool) -> Vec<Queue> {
        let missing = self.missing();
        self.all
            .iter()
            .filter(|queue| missing.contains_key(&queue.name) == are_missing)
            .cloned()
            .collect()
    }

    pub fn are_all_in_use(&self) -> bool {
        self.missing().is_empty()
    }

    /// One of these queues that is missing, and for how long.
    pub fn missing_among<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str>,
    ) -> Option<(&'a str, Duration)> {
        let missing = self.missing();
        names.find_map(|name| Some((name, missing.get(name)?.since.elapsed())))
    }

    /// Takes a queue out of use until it works, since each publish to it would wait in vain.
    pub fn suspend(&self, name: &str) {
        self.missing().entry(name.to_owned()).or_insert(Missing {
            since: Instant::now(),
            was_silent: true,
        });
        self.task
            .part(format!("the queue {name}"))
            .failed("it confirms nothing");
    }

    async fn bring_into_use(&self, queue: &Queue) -> Result<(), Error> {
        self.broker.declare(std::slice::from_ref(queue)).await?;
        let was_silent = self
            .missing()
            .get(&queue.name)
            .is_some_and(|missing| missing.was_silent);
        if was_silent
            && let Some(repair) = self.broker.queue_repair()
            && repair.is_dead(queue).await?
        {
            return Err(Error::Unavailable("it has no leader".into()));
        }
        Ok(())
    }

    /// Succeeds if the broker takes messages, and each queue is either declared or known to be
    /// missing.
    pub async fn prepare(&self) -> Result<(), Error> {
        let usable = self.those(false);
        if self.broker.prepare(&usable).await.is_ok() {
            Ok(())
        } else {
            self.declare_each(usable).await
        }
    }

    /// As [`prepare`](Self::prepare), whatever was declared before.
    pub async fn declare(&self) -> Result<(), Error> {
        let usable = self.those(false);
        if self.broker.declare(&usable).await.is_ok() {
            Ok(())
        } else {
            self.declare_each(usable).await
        }
    }

    async fn declare_each(&self, queues: Vec<Queue>) -> Result<(), Error> {
        self.broker.prepare(&[]).await?;
        for queue in queues {
            let part = self.task.part(format!("the queue {}", queue.name));
            let declared = self.bring_into_use(&queue).await;
            if declared.is_err() {
                // A queue is not blamed for a broker that has just gone away.
                self.broker.declare(&[]).await?;
            }
            match part.observe(declared) {
                Some(()) => drop(self.missing().remove(&queue.name)),
                None => {
                    _ = self.missing().entry(queue.name).or_insert(Missing {
                        since: Instant::now(),
                        was_silent: false,
                    })
                }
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
