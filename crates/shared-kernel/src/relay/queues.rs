//! Declares the relay's queues, so that one which cannot be declared or has died stops no other.
//!
//! Normally one call declares them all. If that fails while the broker works, they are declared one
//! by one, and each that fails is *missing*. The events that are owed to a missing queue wait, all
//! others go on, and a loop keeps trying to bring the queue back into use.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use crate::{
    broker::{Broker, Queue},
    error::Error,
    mutex::lock,
    task::Task,
};

const RETRY_DELAY: Duration = Duration::from_secs(2);

pub(super) struct Queues {
    all: Vec<Queue>,
    broker: Arc<dyn Broker>,
    task: Task,

    /// By the queue's name.
    missing: Mutex<BTreeMap<String, Absence>>,
}

struct Absence {
    since: Instant,
    cause: Cause,
}

#[derive(PartialEq)]
enum Cause {
    CannotBeDeclared,
    /// It can be declared, so that alone does not show that it works again.
    ConfirmsNothing,
}

pub(super) struct MissingQueue<'a> {
    pub name: &'a str,
    pub since: Instant,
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

    pub fn are_all_in_use(&self) -> bool {
        lock(&self.missing).is_empty()
    }

    pub fn first_missing<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
    ) -> Option<MissingQueue<'a>> {
        let missing = lock(&self.missing);
        for name in names {
            if let Some(absence) = missing.get(name) {
                return Some(MissingQueue {
                    name,
                    since: absence.since,
                });
            }
        }
        None
    }

    /// Takes a queue out of use until it works, since each publish to it would wait in vain.
    pub fn suspend(&self, name: &str) {
        self.mark_missing(name, Cause::ConfirmsNothing);
        self.task_for(name).failed("it confirms nothing");
    }

    /// Succeeds if the broker takes messages, and each queue is either declared or known to be
    /// missing.
    pub async fn prepare(&self) -> Result<(), Error> {
        let queues = self.usable_queues();
        match self.broker.prepare(&queues).await {
            Ok(()) => Ok(()),
            Err(_) => self.declare_one_by_one(queues).await,
        }
    }

    /// As [`prepare`](Self::prepare), whatever was declared before.
    pub async fn declare(&self) -> Result<(), Error> {
        let queues = self.usable_queues();
        match self.broker.declare(&queues).await {
            Ok(()) => Ok(()),
            Err(_) => self.declare_one_by_one(queues).await,
        }
    }

    /// Keeps trying to bring the missing queues back into use. It never returns.
    pub async fn retry_missing(&self) {
        loop {
            sleep(RETRY_DELAY).await;
            let queues = self.missing_queues();
            if queues.is_empty() {
                continue;
            }
            if let Err(error) = self.declare_one_by_one(queues).await {
                self.task.part("declaring queues").record_error(error);
            }
        }
    }

    async fn declare_one_by_one(&self, queues: Vec<Queue>) -> Result<(), Error> {
        self.broker.prepare(&[]).await?;
        for queue in queues {
            let declared = self.bring_into_use(&queue).await;
            if declared.is_err() {
                // A queue is not blamed for a broker that has just gone away.
                self.broker.declare(&[]).await?;
            }
            if self.task_for(&queue.name).observe(declared).is_some() {
                lock(&self.missing).remove(&queue.name);
            } else {
                self.mark_missing(&queue.name, Cause::CannotBeDeclared);
            }
        }
        Ok(())
    }

    async fn bring_into_use(&self, queue: &Queue) -> Result<(), Error> {
        self.broker.declare(std::slice::from_ref(queue)).await?;

        let was_silent = lock(&self.missing)
            .get(&queue.name)
            .is_some_and(|absence| absence.cause == Cause::ConfirmsNothing);
        if was_silent
            && let Some(repair) = self.broker.queue_repair()
            && repair.is_dead(queue).await?
        {
            return Err(Error::Unavailable("it has no leader".into()));
        }
        Ok(())
    }

    /// A queue that is already missing keeps its first cause and time.
    fn mark_missing(&self, name: &str, cause: Cause) {
        let absence = Absence {
            since: Instant::now(),
            cause,
        };
        lock(&self.missing)
            .entry(name.to_owned())
            .or_insert(absence);
    }

    fn usable_queues(&self) -> Vec<Queue> {
        let missing = lock(&self.missing);
        self.all
            .iter()
            .filter(|queue| !missing.contains_key(&queue.name))
            .cloned()
            .collect()
    }

    fn missing_queues(&self) -> Vec<Queue> {
        let missing = lock(&self.missing);
        self.all
            .iter()
            .filter(|queue| missing.contains_key(&queue.name))
            .cloned()
            .collect()
    }

    fn task_for(&self, queue: &str) -> Task {
        self.task.part(format!("the queue {queue}"))
    }
}
