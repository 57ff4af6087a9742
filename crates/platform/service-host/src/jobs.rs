//! Work that runs by the clock: the service's schedule, retention and the diagnostics samples.

use std::{sync::Arc, time::Duration};

use operations::{Monitor, SAMPLE_INTERVAL};
use shared_kernel::{CancellationToken, Task, postgres::PostgresStore};
use tokio::time::{sleep, timeout};
use unit_of_work::{Database, Error, Result};
use web::idempotency;

use crate::scheduler::{ExpiryStep, ScheduledStep, Scheduler};

const SCHEDULE_INTERVAL: Duration = Duration::from_secs(1);
const STEP_TIMEOUT: Duration = Duration::from_secs(60);
const RETENTION_INTERVAL: Duration = Duration::from_secs(60);
const PAUSE_AFTER_A_FAILURE: Duration = Duration::from_secs(2);

pub(crate) struct Jobs {
    pub database: Arc<Database>,
    pub store: Arc<PostgresStore>,
    pub scheduled: Option<(ScheduledStep, Task)>,
    pub retention: Task,
    pub outbox_retention: Duration,
    pub inbox_retention: Duration,
    pub expiry: Option<(ExpiryStep, Duration)>,
}

impl Jobs {
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        [self.retention.clone()]
            .into_iter()
            .chain(self.scheduled.as_ref().map(|(_, task)| task.clone()))
    }

    pub async fn run(self, monitor: Arc<Monitor>, stop: CancellationToken) {
        let retentions = [
            self.outbox_retention,
            self.inbox_retention,
            self.expiry.map(|(_, age)| age).unwrap_or_default(),
        ];
        let shortest = retentions
            .into_iter()
            .filter(|age| !age.is_zero())
            .fold(RETENTION_INTERVAL, Duration::min);
        let schedule = async {
            if let Some((step, task)) = &self.scheduled {
                every(task, SCHEDULE_INTERVAL, || step(self.scheduler())).await;
            }
        };
        let retention = repeat(&self.retention, shortest.max(SCHEDULE_INTERVAL), || {
            self.purge()
        });
        let samples = every(monitor.sampler(), SAMPLE_INTERVAL, || async {
            monitor.sample().await.map(|()| false)
        });
        stop.run_until_cancelled(async { tokio::join!(schedule, retention, samples) })
            .await;
    }

    fn scheduler(&self) -> Scheduler {
        Scheduler(Arc::clone(&self.database))
    }

    /// It may take long, so each of its parts has a time limit of its own.
    async fn purge(&self) -> Result<bool> {
        let count = |table: &'static str, rows: i64| {
            metrics::counter!("retention_purged_total", "table" => table)
                .increment(rows.unsigned_abs())
        };
        if !self.outbox_retention.is_zero() {
            count(
                "outbox",
                self.store.purge_outbox(self.outbox_retention).await?,
            );
        }
        if !self.inbox_retention.is_zero() {
            count("inbox", self.store.purge_inbox(self.inbox_retention).await?);
        }
        count(
            "idempotency_keys",
            idempotency::purge(self.scheduler().all_tenants()).await?,
        );
        let Some((step, age)) = self.expiry else {
            return Ok(false);
        };
        limited(step(self.scheduler(), age)).await
    }
}

/// A step on a half-open connection would never end.
async fn limited(step: impl Future<Output = Result<bool>>) -> Result<bool> {
    let late = |_| {
        Err(Error::Internal(
            format!("a step took over {STEP_TIMEOUT:?}").into(),
        ))
    };
    timeout(STEP_TIMEOUT, step).await.unwrap_or_else(late)
}

/// As [`repeat`], with a time limit on each step.
pub(crate) async fn every<F: Future<Output = Result<bool>>>(
    task: &Task,
    pause: Duration,
    step: impl Fn() -> F,
) {
    repeat(task, pause, || limited(step())).await;
}

/// Repeats a step, at once while it finds more to do.
async fn repeat<F: Future<Output = Result<bool>>>(
    task: &Task,
    pause: Duration,
    step: impl Fn() -> F,
) {
    loop {
        match task.observe(step().await.map_err(anyhow::Error::from)) {
            Some(true) => {}
            Some(false) => sleep(pause).await,
            // A failure stands until the next try, so that must not be long in coming.
            None => sleep(pause.min(PAUSE_AFTER_A_FAILURE)).await,
        }
    }
}
