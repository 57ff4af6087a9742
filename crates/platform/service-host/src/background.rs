//! Lets a service add preparations, background work and shared state while it starts.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::http::Extensions;
use backon::{ConstantBuilder, Retryable};
use futures_util::{FutureExt, future::BoxFuture};
use serde_json::Value;
use shared_kernel::{CancellationToken, Task};
use unit_of_work::{Error, Result};

use crate::{
    producers::Producers,
    repeat::{repeat, with_timeout},
    scheduler::Scheduler,
    workers::Workers,
};

const RETRY_DELAY: Duration = Duration::from_millis(500);

/// What a service adds to the host while it starts. Nothing here runs at once: the preparations run
/// first, one after the other, and then all the work is spawned.
pub struct Background {
    scheduler: Scheduler,
    producers: Producers,
    stopping: CancellationToken,
    preparations: Vec<BoxFuture<'static, anyhow::Result<()>>>,
    pending: Vec<PendingWorker>,
    pub(crate) shared: Extensions,
    pub(crate) describe_channels: fn(&mut Value),
}

struct PendingWorker {
    task: Task,
    work: BoxFuture<'static, ()>,
}

impl Background {
    pub(crate) fn new(
        scheduler: Scheduler,
        producers: Producers,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            scheduler,
            producers,
            stopping,
            preparations: Vec::new(),
            pending: Vec::new(),
            shared: Extensions::new(),
            describe_channels: |_| {},
        }
    }

    pub fn scheduler(&self) -> Scheduler {
        self.scheduler.clone()
    }

    pub fn producers(&self) -> Producers {
        self.producers.clone()
    }

    /// Cancelled when the replica is told to stop. Requests and background work then have some
    /// seconds to finish.
    pub fn stopping(&self) -> CancellationToken {
        self.stopping.clone()
    }

    /// Runs a step before any other work begins or any request is answered. It is repeated while
    /// the database is away or busy. Any other error ends the service, with `failure` before its
    /// cause.
    pub fn prepare<F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        failure: &'static str,
        step: impl Fn(Scheduler) -> F + Send + Sync + 'static,
    ) {
        let preparation = self.with_retries(failure, step);
        self.preparations.push(preparation);
    }

    /// As [`prepare`](Self::prepare), for a caller that awaits the step itself.
    pub(crate) fn with_retries<
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    >(
        &self,
        failure: &'static str,
        step: impl Fn(Scheduler) -> F + Send + Sync + 'static,
    ) -> BoxFuture<'static, anyhow::Result<T>> {
        let scheduler = self.scheduler();
        let forever = ConstantBuilder::new()
            .with_delay(RETRY_DELAY)
            .without_max_times();
        Box::pin(async move {
            let attempt = || step(scheduler.clone());
            attempt
                .retry(forever)
                .when(|error| matches!(error, Error::Unavailable(_) | Error::Busy(_)))
                .notify(|error, _| tracing::warn!("{failure}: {error}; it will be tried again"))
                .await
                .context(failure)
        })
    }

    /// Starts the work that was added, and returns its tasks.
    pub(crate) fn spawn_all(&mut self, workers: &mut Workers) -> Vec<Task> {
        let mut tasks = Vec::new();
        for PendingWorker { task, work } in self.pending.drain(..) {
            workers.spawn(work);
            tasks.push(task);
        }
        tasks
    }

    pub(crate) async fn run_preparations(&mut self) -> anyhow::Result<()> {
        for preparation in std::mem::take(&mut self.preparations) {
            preparation.await?;
        }
        Ok(())
    }

    /// Runs work that reports to its task. If it ends before the replica stops, so does the
    /// replica.
    pub fn spawn<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        name: &'static str,
        work: impl FnOnce(Task) -> F,
    ) {
        let task = Task::new(name);
        let work = work(task.clone()).boxed();
        self.pending.push(PendingWorker { task, work });
    }

    /// Repeats a step after each interval, and at once while it returns true.
    pub fn every<F: Future<Output = Result<bool>> + Send + 'static>(
        &mut self,
        name: &'static str,
        interval: Duration,
        step: impl Fn(Scheduler) -> F + Send + Sync + 'static,
    ) {
        let scheduler = self.scheduler();
        let stopping = self.stopping();
        self.spawn(name, async move |task| {
            let repeating = repeat(&task, interval, || with_timeout(step(scheduler.clone())));
            stopping.run_until_cancelled(repeating).await;
        });
    }

    /// Gives the routes a value, which they take as `axum::Extension<Arc<T>>`.
    pub fn share<T: Send + Sync + 'static>(&mut self, value: Arc<T>) {
        self.shared.insert(value);
    }

    /// Adds to the AsyncAPI document what the catalog does not tell.
    pub fn describe_channels(&mut self, describe: fn(&mut Value)) {
        self.describe_channels = describe;
    }
}
