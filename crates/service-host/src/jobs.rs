//! Work that runs by the clock: the service's schedule, retention and the diagnostics samples.

use std::{sync::Arc, time::Duration};

use operations::{Monitor, SAMPLE_INTERVAL};
use shared_kernel::{CancellationToken, postgres::PostgresStore};
use tokio::time::{sleep, timeout};
use unit_of_work::{Database, Error, Result};
use web::idempotency;

use crate::scheduler::{ScheduledStep, Scheduler};

const SCHEDULE_INTERVAL: Duration = Duration::from_secs(1);
const SCHEDULE_TIMEOUT: Duration = Duration::from_secs(60);
const RETENTION_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) struct Jobs {
    pub database: Arc<Database>,
    pub store: Arc<PostgresStore>,
    pub monitor: Arc<Monitor>,
    pub scheduled: Option<ScheduledStep>,
    pub outbox_retention: Duration,
    pub inbox_retention: Duration,
}

impl Jobs {
    pub async fn run(self, stop: CancellationToken) {
        let retentions = [self.outbox_retention, self.inbox_retention];
        let shortest = retentions.into_iter().filter(|age| !age.is_zero()).fold(RETENTION_INTERVAL, Duration::min);
        let schedule = async {
            if let Some(step) = self.scheduled {
                let bounded = || timeout(SCHEDULE_TIMEOUT, step(Scheduler(Arc::clone(&self.database))));
                every("schedule", SCHEDULE_INTERVAL, || async { bounded().await.unwrap_or(Ok(false)) }).await;
            }
        };
        let retention = every("retention", shortest.max(SCHEDULE_INTERVAL), || self.purge());
        let samples = every("samples", SAMPLE_INTERVAL, || async { self.monitor.sample().await.map(|()| false) });
        stop.run_until_cancelled(async { tokio::join!(schedule, retention, samples) }).await;
    }

    async fn purge(&self) -> Result<bool> {
        let count = |table: &'static str, rows: i64| {
            metrics::counter!("retention_purged_total", "table" => table).increment(rows.unsigned_abs())
        };
        if !self.outbox_retention.is_zero() {
            count("outbox", self.store.purge_outbox(self.outbox_retention).await?);
        }
        if !self.inbox_retention.is_zero() {
            count("inbox", self.store.purge_inbox(self.inbox_retention).await?);
        }
        count("idempotency_keys", idempotency::purge(&self.database.pool).await?);
        Ok(false)
    }
}

/// Repeats a step, at once while it finds more to do. A run of failures is logged once.
async fn every<F: Future<Output = Result<bool>>>(job: &str, pause: Duration, step: impl Fn() -> F) {
    let mut failing = false;
    loop {
        let outcome = step().await;
        if let Some(error) = outcome.as_ref().err().filter(|error| !failing && !matches!(error, Error::Unavailable(_)))
        {
            tracing::error!(job, %error, "a background job failed, and will be tried again");
        }
        failing = outcome.is_err();
        if !matches!(outcome, Ok(true)) {
            sleep(pause).await;
        }
    }
}
