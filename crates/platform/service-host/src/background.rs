//! For a service that has settings, state and background work of its own.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::http::Extensions;
use backon::{ConstantBuilder, Retryable};
use futures_util::{FutureExt, future::BoxFuture};
use serde_json::Value;
use shared_kernel::{CancellationToken, Task};
use unit_of_work::{Error, Result};

use crate::{jobs::every, producers::Producers, scheduler::Scheduler};

const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// A service's own settings, which are read beside the host's. See
/// [`Service::run_with`](crate::Service::run_with).
pub trait OwnSettings: clap::Args + 'static {
    /// Called once the database is ready, and before any request is answered. An error ends the
    /// service.
    fn start(self, background: &mut Background) -> anyhow::Result<()>;
}

/// What a service adds to the host while it starts.
pub struct Background {
    scheduler: Scheduler,
    producers: Producers,
    stopping: CancellationToken,
    preparations: Vec<BoxFuture<'static, anyhow::Result<()>>>,
    pub(crate) work: Vec<(Task, BoxFuture<'static, ()>)>,
    pub(crate) shared: Extensions,
    pub(crate) channels: fn(&mut Value),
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
            work: Vec::new(),
            shared: Extensions::new(),
            channels: |_| {},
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
        let preparation = self.run_now(failure, step);
        self.preparations.push(preparation);
    }

    /// As [`prepare`](Self::prepare), for a caller that needs the step's result.
    pub(crate) fn run_now<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        failure: &'static str,
        step: impl Fn(Scheduler) -> F + Send + Sync + 'static,
    ) -> BoxFuture<'static, anyhow::Result<T>> {
        let scheduler = self.scheduler();
        let preparation = async move {
            (|| step(scheduler.clone()))
                .retry(
                    ConstantBuilder::new()
                        .with_delay(RETRY_PAUSE)
                        .without_max_times(),
                )
                .when(|error| matches!(error, Error::Unavailable(_) | Error::Busy(_)))
                .notify(|error, _| tracing::warn!("{failure}: {error}; it will be tried again"))
                .await
                .context(failure)
        };
        preparation.boxed()
    }

    pub(crate) async fn run_preparations(&mut self) -> anyhow::Result<()> {
        for preparation in std::mem::take(&mut self.preparations) {
            preparation.await?;
        }
        Ok(())
    }

    /// Runs work that tells its task how it fares. If it ends before the replica stops, so does the
    /// replica.
    pub fn spawn<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        name: &'static str,
        work: impl FnOnce(Task) -> F,
    ) {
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
        let scheduler = self.scheduler();
        let stopping = self.stopping();
        self.spawn(name, async move |task| {
            stopping
                .run_until_cancelled(every(&task, pause, || step(scheduler.clone())))
                .await;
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
