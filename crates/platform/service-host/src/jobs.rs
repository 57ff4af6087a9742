//! Work that runs by the clock: the service's schedule, retention and the diagnostics samples.

use std::{sync::Arc, time::Duration};

use operations::{Monitor, SAMPLE_INTERVAL};
use shared_kernel::{CancellationToken, Task, postgres::PostgresStore};
use unit_of_work::{Database, Result};
use web::idempotency;

use crate::{
    repeat::{repeat, with_timeout},
    scheduler::{ExpiryStep, ScheduledStep, Scheduler},
    service::Service,
    settings::Settings,
};

const SCHEDULE_INTERVAL: Duration = Duration::from_secs(1);
const MIN_RETENTION_INTERVAL: Duration = Duration::from_secs(1);
const MAX_RETENTION_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) struct Jobs {
    scheduler: Scheduler,
    store: Arc<PostgresStore>,
    schedule: Option<Schedule>,
    retention: Retention,
}

struct Schedule {
    step: ScheduledStep,
    task: Task,
}

/// How long each kind of data is kept. `None` is for ever.
struct Retention {
    outbox: Option<Duration>,
    inbox: Option<Duration>,
    expiry: Option<Expiry>,
    task: Task,
}

/// Erases the people who have been idle for `age`.
#[derive(Clone, Copy)]
struct Expiry {
    step: ExpiryStep,
    age: Duration,
}

impl Retention {
    fn new(settings: &Settings, expiry_step: Option<ExpiryStep>) -> Self {
        let unless_zero = |age: Duration| (!age.is_zero()).then_some(age);
        let expiry = match (expiry_step, unless_zero(settings.candidate_retention)) {
            (Some(step), Some(age)) => Some(Expiry { step, age }),
            _ => None,
        };

        Self {
            outbox: unless_zero(settings.outbox_retention),
            inbox: unless_zero(settings.inbox_retention),
            expiry,
            task: Task::new("retention"),
        }
    }

    /// Data that is kept only briefly is purged as often as that.
    fn interval(&self) -> Duration {
        let ages = [
            self.outbox,
            self.inbox,
            self.expiry.map(|expiry| expiry.age),
        ];
        let shortest = ages.into_iter().flatten().min().unwrap_or(Duration::MAX);
        shortest.clamp(MIN_RETENTION_INTERVAL, MAX_RETENTION_INTERVAL)
    }
}

impl Jobs {
    pub fn new(
        service: &Service,
        settings: &Settings,
        database: &Arc<Database>,
        store: &Arc<PostgresStore>,
    ) -> Self {
        Self {
            scheduler: Scheduler(Arc::clone(database)),
            store: Arc::clone(store),
            schedule: service.scheduled.map(|step| Schedule {
                step,
                task: Task::new("scheduler"),
            }),
            retention: Retention::new(settings, service.expiry),
        }
    }

    pub fn tasks(&self) -> Vec<Task> {
        let mut tasks = vec![self.retention.task.clone()];
        if let Some(schedule) = &self.schedule {
            tasks.push(schedule.task.clone());
        }
        tasks
    }

    pub async fn run(self, monitor: Arc<Monitor>, stop: CancellationToken) {
        let schedule = async {
            if let Some(Schedule { step, task }) = &self.schedule {
                let timed_step = || with_timeout(step(self.scheduler.clone()));
                repeat(task, SCHEDULE_INTERVAL, timed_step).await;
            }
        };
        let retention = repeat(&self.retention.task, self.retention.interval(), || {
            self.purge()
        });
        let samples = repeat(monitor.sampler(), SAMPLE_INTERVAL, || {
            with_timeout(sample(&monitor))
        });

        stop.run_until_cancelled(async { tokio::join!(schedule, retention, samples) })
            .await;
    }

    /// Returns whether more is due at once. A purge may take long, so it has no timeout as a whole,
    /// and each of its parts has its own.
    async fn purge(&self) -> Result<bool> {
        if let Some(age) = self.retention.outbox {
            count_purged("outbox", self.store.purge_outbox(age).await?);
        }
        if let Some(age) = self.retention.inbox {
            count_purged("inbox", self.store.purge_inbox(age).await?);
        }
        let keys = idempotency::purge(self.scheduler.all_tenants()).await?;
        count_purged("idempotency_keys", keys);

        match self.retention.expiry {
            Some(Expiry { step, age }) => with_timeout(step(self.scheduler.clone(), age)).await,
            None => Ok(false),
        }
    }
}

/// One sample is all that is due, so it returns false.
async fn sample(monitor: &Monitor) -> Result<bool> {
    monitor.sample().await?;
    Ok(false)
}

fn count_purged(table: &'static str, rows: i64) {
    metrics::counter!("retention_purged_total", "table" => table).increment(rows.unsigned_abs());
}
