//! For a service that has settings, state and background work of its own.

use std::{sync::Arc, time::Duration};

use axum::http::Extensions;
use futures_util::{FutureExt, future::BoxFuture};
use serde_json::Value;
use shared_kernel::{CancellationToken, Task};
use unit_of_work::Result;

use crate::{jobs::every, scheduler::Scheduler};

/// A service's own settings, which are read beside the host's. See [`Service::run_with`](crate::Service::run_with).
pub trait OwnSettings: clap::Args + 'static {
    /// Called once the database is ready, and before any request is answered. An error ends the service.
    fn start(self, background: &mut Background) -> anyhow::Result<()>;
}

/// What a service adds to the host while it starts.
pub struct Background {
    scheduler: Scheduler,
    stopping: CancellationToken,
    pub(crate) work: Vec<(Task, BoxFuture<'static, ()>)>,
    pub(crate) shared: Extensions,
    pub(crate) channels: fn(&mut Value),
}

impl Background {
    pub(crate) fn new(scheduler: Scheduler, stopping: CancellationToken) -> Self {
        Self { scheduler, stopping, work: Vec::new(), shared: Extensions::new(), channels: |_| {} }
    }

    pub fn scheduler(&self) -> Scheduler {
        self.scheduler.clone()
    }

    /// Cancelled when the replica is told to stop. Requests and background work then have some seconds to finish.
    pub fn stopping(&self) -> CancellationToken {
        self.stopping.clone()
    }

    /// Runs work that tells its task how it fares. If it ends before the replica stops, so does the replica.
    pub fn spawn<F: Future<Output = ()> + Send + 'static>(&mut self, name: &'static str, work: impl FnOnce(Task) -> F) {
        let task = Task::new(name);
        self.work.push((task.clone(), work(task).boxed()));
    }

    /// Repeats a step after each pause, and at once while it returns true.
    pub fn every<F: Future<Output = Result<bool>> + Send + 'static>(
        &mut self,
        name: &'static str,
        pause: Duration,
        step: impl Fn(Scheduler) -> F + Send + Sync + 'static,
    ) {
        let (scheduler, stopping) = (self.scheduler(), self.stopping());
        self.spawn(name, async move |task| {
            stopping.run_until_cancelled(every(&task, pause, || step(scheduler.clone()))).await;
        });
    }

    /// Gives the routes a value, which they take as `axum::Extension<Arc<T>>`.
    pub fn share<T: Send + Sync + 'static>(&mut self, value: Arc<T>) {
        self.shared.insert(value);
    }

    /// Adds to the AsyncAPI document what the catalog does not tell.
    pub fn describe_channels(&mut self, describe: fn(&mut Value)) {
        self.channels = describe;
    }
}
