//! Samples the outbox and the inbox, for the metrics' gauges and the console's charts.
//!
//! Two callers need the counts: the sampler task, every [`SAMPLE_INTERVAL`], and each scrape of
//! `/metrics`. Both go through [`Monitor::refresh`], which counts, sets the gauges and caches the
//! result. The longer a count takes, the longer it is cached, so that watching a huge backlog does
//! not slow its drain. The sampler also probes the database's disk, which readiness depends on.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use api_types::diagnostics::Sample;
use chrono::{DateTime, Utc};
use metrics::{counter, gauge};
use metrics_exporter_prometheus::PrometheusHandle;
use shared_kernel::{
    LinkState, StatusHandle, Task, TaskState,
    postgres::{ConsumerBacklog, InboxSummary, OutboxSummary, RewindStatus, is_write_refusal},
};
use tokio::time::timeout;
use unit_of_work::Result;

use crate::{messaging::Messaging, metrics::describe_metrics};

pub const SAMPLE_INTERVAL: Duration = Duration::from_secs(5);

/// Fifteen minutes of samples.
const MAX_SAMPLES: usize = 180;

/// A count is cached for this many times as long as it took, within the two limits below.
const CACHE_TIME_FACTOR: u32 = 30;

/// `/metrics` needs no token, so scraping it faster must not load the database more.
const MIN_CACHE_TIME: Duration = Duration::from_millis(500);
const MAX_CACHE_TIME: Duration = Duration::from_secs(30);

const SCRAPE_TIMEOUT: Duration = Duration::from_secs(2);

/// The outbox's counts at one moment.
#[derive(Clone)]
struct Snapshot {
    at_utc: DateTime<Utc>,
    outbox: OutboxSummary,
}

struct CachedSnapshot {
    snapshot: Snapshot,
    expires_at: Instant,
}

#[derive(Default)]
struct Cache {
    last: Option<CachedSnapshot>,

    /// Every consumer that has had a backlog. Its gauges must go back to zero when it catches up.
    consumers: BTreeSet<String>,
}

#[derive(Default)]
struct History {
    /// Oldest first.
    samples: VecDeque<Sample>,

    /// How many rows had ever left the backlog at the newest sample.
    sent_total: i64,
}

impl History {
    fn record(&mut self, Snapshot { at_utc, outbox }: Snapshot) {
        let counts = &outbox.counts;
        let backlog = counts.pending + counts.processing + counts.failed;
        let sent_total = outbox.staged_total - backlog - counts.dead_lettered;

        let sent_per_second = match self.samples.back() {
            None => 0.0,
            // The snapshot came from the cache, and is recorded already.
            Some(last) if last.at_utc == at_utc => return,
            Some(last) => {
                let sent = (sent_total - self.sent_total).max(0);
                let seconds = (at_utc - last.at_utc).as_seconds_f64().max(1.0);
                sent as f64 / seconds
            }
        };

        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample {
            at_utc,
            backlog,
            oldest_unsent_age_seconds: outbox.oldest_unsent_age_seconds.unwrap_or_default(),
            sent_per_second,
        });
        self.sent_total = sent_total;
    }
}

pub struct Monitor {
    messaging: Arc<Messaging>,
    metrics: PrometheusHandle,
    tasks: Vec<Task>,
    sampler: Task,
    storage: Task,

    /// It stays locked during a count, so that concurrent callers share that count.
    cache: tokio::sync::Mutex<Cache>,
    history: Mutex<History>,
}

impl Monitor {
    /// `others` are the background tasks beside the relay's, the consumer's and its own.
    pub fn new(messaging: Arc<Messaging>, metrics: PrometheusHandle, others: Vec<Task>) -> Self {
        describe_metrics();

        let sampler = Task::new("sampler");
        let storage = Task::new("storage");
        let tasks = [
            messaging.relay_status.tasks(),
            messaging.consumer_status.tasks(),
            &others,
            &[sampler.clone(), storage.clone()],
        ]
        .concat();

        Self {
            messaging,
            metrics,
            tasks,
            sampler,
            storage,
            cache: tokio::sync::Mutex::default(),
            history: Mutex::default(),
        }
    }

    pub(crate) fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The task that calls [`sample`](Self::sample).
    pub fn sampler(&self) -> &Task {
        &self.sampler
    }

    /// Whether the database's disk had no room at the last sample.
    pub(crate) fn is_storage_full(&self) -> bool {
        self.storage.status().state == TaskState::Failing
    }

    pub(crate) fn history(&self) -> Vec<Sample> {
        let history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        history.samples.iter().cloned().collect()
    }

    /// The text of `/metrics`.
    pub(crate) async fn render(&self, is_database_up: impl Future<Output = bool>) -> String {
        // If the count fails or is slow, the gauges keep their last values. The sampler reports it.
        let (_, is_up) = tokio::join!(timeout(SCRAPE_TIMEOUT, self.refresh()), is_database_up);

        gauge!("database_up").set(u8::from(is_up));
        for task in &self.tasks {
            set_task_gauges(task);
        }
        set_link_gauge("outbox_relay_state", &self.messaging.relay_status);
        set_link_gauge("inbox_consumer_state", &self.messaging.consumer_status);
        self.metrics.render()
    }

    pub async fn sample(&self) -> Result<()> {
        self.metrics.run_upkeep();
        self.probe_storage().await?;
        let snapshot = self.refresh().await?;

        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        history.record(snapshot);
        Ok(())
    }

    async fn probe_storage(&self) -> Result<()> {
        match self.messaging.store.probe_storage().await {
            Ok(()) => self.storage.succeeded(),
            Err(error) if is_write_refusal(&error) => self.storage.failed(error),
            // An outage says nothing about the disk. It fails the sample.
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Counts and sets the gauges, unless the last count is still fresh.
    async fn refresh(&self) -> Result<Snapshot> {
        let mut cache = self.cache.lock().await;
        let at_utc = Utc::now();
        let started = Instant::now();
        if let Some(cached) = &cache.last
            && started < cached.expires_at
        {
            return Ok(cached.snapshot.clone());
        }

        let store = &self.messaging.store;
        let outbox = store.outbox_summary(self.messaging.reconcile_after).await?;
        let inbox = store.inbox_summary().await?;
        let cache_time =
            (started.elapsed() * CACHE_TIME_FACTOR).clamp(MIN_CACHE_TIME, MAX_CACHE_TIME);

        set_message_gauges(&outbox, &inbox);
        set_consumer_gauges(&outbox.consumers, &mut cache.consumers);
        self.set_rewind_gauges().await?;
        let queue_depth = self.messaging.queue_depth().await;
        gauge!("inbox_queue_depth").set(queue_depth.map_or(f64::NAN, |depth| depth as f64));

        let snapshot = Snapshot { at_utc, outbox };
        cache.last = Some(CachedSnapshot {
            snapshot: snapshot.clone(),
            expires_at: Instant::now() + cache_time,
        });
        Ok(snapshot)
    }

    async fn set_rewind_gauges(&self) -> Result<()> {
        let store = &self.messaging.store;
        let rewinds = store.rewinds().await?;
        for status in [
            RewindStatus::Healing,
            RewindStatus::Healed,
            RewindStatus::Foreign,
        ] {
            let count = rewinds
                .iter()
                .filter(|rewind| rewind.status == status)
                .count();
            gauge!("outbox_rewinds", "status" => format!("{status:?}")).set(count as f64);
        }

        let unacknowledged = rewinds.iter().filter(|rewind| !rewind.acknowledged).count();
        gauge!("outbox_unacknowledged_rewinds").set(unacknowledged as f64);

        let terminations = self.messaging.republisher.recovery.terminations;
        let lost = store.unacknowledged_losses(terminations).await?;
        gauge!("outbox_lost_terminations").set(lost as f64);
        Ok(())
    }
}

fn set_task_gauges(task: &Task) {
    let status = task.status();
    let name = status.name;
    let timestamp =
        |instant: Option<DateTime<Utc>>| instant.map_or(0.0, |instant| instant.timestamp() as f64);

    counter!("background_task_failures_total", "task" => name).increment(0);
    gauge!("background_task_failing", "task" => name)
        .set(u8::from(status.state == TaskState::Failing));
    gauge!("background_task_last_success_timestamp_seconds", "task" => name)
        .set(timestamp(status.last_success_at_utc));
    gauge!("background_task_last_error_timestamp_seconds", "task" => name)
        .set(timestamp(status.last_error_at_utc));
}

/// Sets the series of the present state to 1, and the others to 0.
fn set_link_gauge(name: &'static str, status: &StatusHandle) {
    for state in [
        LinkState::Running,
        LinkState::BrokerUnavailable,
        LinkState::BrokerBlocked,
        LinkState::Disabled,
    ] {
        let is_present = status.get().state == state;
        gauge!(name, "state" => format!("{state:?}")).set(u8::from(is_present));
    }
}

fn set_message_gauges(outbox: &OutboxSummary, inbox: &InboxSummary) {
    for (status, count) in [
        ("Pending", outbox.counts.pending),
        ("Processing", outbox.counts.processing),
        ("Failed", outbox.counts.failed),
        ("Processed", outbox.counts.processed),
        ("DeadLettered", outbox.counts.dead_lettered),
        ("Discarded", outbox.counts.discarded),
    ] {
        gauge!("outbox_messages", "status" => status).set(count as f64);
    }
    for (status, count) in [
        ("Handled", inbox.counts.handled),
        ("DeadLettered", inbox.counts.dead_lettered),
        ("Discarded", inbox.counts.discarded),
    ] {
        gauge!("inbox_messages", "status" => status).set(count as f64);
    }

    let oldest_age = outbox.oldest_unsent_age_seconds.unwrap_or_default();
    gauge!("outbox_oldest_unsent_age_seconds").set(oldest_age);
    gauge!("outbox_awaiting_receipt").set(outbox.awaiting_receipt as f64);
}

/// Adds the consumers that have a backlog to `known`, and sets the gauges of all in `known`.
fn set_consumer_gauges(backlogs: &[ConsumerBacklog], known: &mut BTreeSet<String>) {
    let disagreements: i64 = backlogs.iter().map(|backlog| backlog.disagreements).sum();
    gauge!("outbox_disagreements").set(disagreements as f64);

    known.extend(backlogs.iter().map(|backlog| backlog.consumer.clone()));
    for consumer in known.iter() {
        let backlog = backlogs
            .iter()
            .find(|backlog| backlog.consumer == *consumer);
        let overdue = backlog.map_or(0, |backlog| backlog.overdue);
        let dead = backlog.map_or(0, |backlog| backlog.dead_lettered);
        gauge!("outbox_overdue_receipts", "consumer" => consumer.clone()).set(overdue as f64);
        gauge!("outbox_consumer_dead_letters", "consumer" => consumer.clone()).set(dead as f64);
    }
}
