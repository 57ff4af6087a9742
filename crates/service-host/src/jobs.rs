//! Work that runs by the clock: the service's schedule, retention and the diagnostics samples.

use std::{sync::Arc, time::Duration};

use chrono::{NaiveDate, Utc};
use sea_orm::ConnectionTrait;
use shared_kernel::CancellationToken;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::{
    App, Error, Result, Tenant, Unit,
    app::{Core, date_in},
    diagnostics,
    http::idempotency,
    service::ScheduledStep,
    unit::Origin,
};

const SCHEDULE_INTERVAL: Duration = Duration::from_secs(1);
const SCHEDULE_TIMEOUT: Duration = Duration::from_secs(60);
const RETENTION_INTERVAL: Duration = Duration::from_secs(60);

/// What a scheduled step works with. Every replica runs the steps, so one must check again under its lock.
pub struct Scheduler(Arc<Core>);

impl Scheduler {
    /// The whole database, for finding which tenants' records are due.
    pub fn all_tenants(&self) -> &impl ConnectionTrait {
        &self.0.db
    }

    pub fn today(&self) -> NaiveDate {
        date_in(self.0.zone, Utc::now())
    }

    /// Opens a unit of work that starts a flow of its own.
    pub async fn unit(&self, tenant: Tenant) -> Result<Unit> {
        let (user_id, correlation_id) = ("scheduler".to_owned(), Uuid::now_v7().to_string());
        Unit::begin(&self.0, Origin { tenant, user_id, correlation_id, causation_id: None, traceparent: None }).await
    }
}

pub(crate) async fn run(app: App, scheduled: Option<ScheduledStep>, stop: CancellationToken) {
    let retentions = [app.settings.outbox_retention, app.settings.inbox_retention];
    let shortest = retentions.into_iter().filter(|age| !age.is_zero()).fold(RETENTION_INTERVAL, Duration::min);
    let schedule = async {
        if let Some(step) = scheduled {
            let bounded = || timeout(SCHEDULE_TIMEOUT, step(Scheduler(Arc::clone(&app.core))));
            every("schedule", SCHEDULE_INTERVAL, || async { bounded().await.unwrap_or(Ok(false)) }).await;
        }
    };
    let retention = every("retention", shortest.max(SCHEDULE_INTERVAL), || purge(&app));
    let samples =
        every("samples", diagnostics::SAMPLE_INTERVAL, || async { app.monitor.sample(&app).await.map(|()| false) });
    stop.run_until_cancelled(async { tokio::join!(schedule, retention, samples) }).await;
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

async fn purge(app: &App) -> Result<bool> {
    let count = |table: &'static str, rows: i64| {
        metrics::counter!("retention_purged_total", "table" => table).increment(rows.unsigned_abs())
    };
    if !app.settings.outbox_retention.is_zero() {
        count("outbox", app.store.purge_outbox(app.settings.outbox_retention).await?);
    }
    if !app.settings.inbox_retention.is_zero() {
        count("inbox", app.store.purge_inbox(app.settings.inbox_retention).await?);
    }
    count("idempotency_keys", idempotency::purge(&app.core.db).await?);
    Ok(false)
}
