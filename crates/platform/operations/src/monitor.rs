//! Samples the outbox and the inbox, for the metrics' gauges and the console's charts.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use metrics::{counter, gauge};
use metrics_exporter_prometheus::PrometheusHandle;
use serde::Serialize;
use shared_kernel::{
    LinkState, Task, TaskState,
    postgres::{OutboxSummary, RewindStatus, is_write_refusal},
};
use unit_of_work::Result;
use utoipa::ToSchema;

use crate::{descriptions::describe_metrics, messaging::Messaging};

pub const SAMPLE_INTERVAL: Duration = Duration::from_secs(5);
const SAMPLES_KEPT: usize = 180;
/// `/metrics` needs no token, so scraping it faster must not load the database more.
const FRESH_FOR: Duration = Duration::from_millis(500);
/// Counting a huge backlog is slow, and must not slow its drain: a count is kept for this many
/// times what it took.
const REST_PER_COUNT: u32 = 30;
const LONGEST_REST: Duration = Duration::from_secs(30);
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(2);

/// The outbox at one moment, over all replicas.
#[derive(Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Sample {
    at_utc: DateTime<Utc>,
    /// Pending, Processing and Failed rows.
    backlog: i64,
    oldest_unsent_age_seconds: f64,
    /// Rows that left the backlog each second since the last sample.
    sent_per_second: f64,
    #[serde(skip)]
    sent_total: i64,
}

#[derive(Default)]
struct Gauges {
    /// When it was counted, and until when it is fresh.
    last: Option<(DateTime<Utc>, Instant, OutboxSummary)>,
    /// Consumers whose gauges must go back to zero once they have caught up.
    consumers: BTreeSet<String>,
}

pub struct Monitor {
    messaging: Arc<Messaging>,
    metrics: PrometheusHandle,
    tasks: Vec<Task>,
    sampler: Task,
    storage: Task,
    gauges: tokio::sync::Mutex<Gauges>,
    samples: Mutex<VecDeque<Sample>>,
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
            gauges: tokio::sync::Mutex::default(),
            samples: Mutex::default(),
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

    /// Any other error is an outage, which says nothing about the disk and fails the sample.
    async fn probe_storage(&self) -> Result<()> {
        match self.messaging.store.probe_storage().await {
            Ok(()) => self.storage.succeeded(),
            Err(error) if is_write_refusal(&error) => self.storage.failed(error),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    pub(crate) fn history(&self) -> Vec<Sample> {
        self.samples
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .cloned()
            .collect()
    }

    pub(crate) async fn render(&self, is_database_up: impl Future<Output = bool>) -> String {
        // If the count fails or is slow, the gauges keep their last values, and the sampler tells
        // of it.
        let (_, is_up) = tokio::join!(
            tokio::time::timeout(SCRAPE_TIMEOUT, self.refresh()),
            is_database_up
        );
        gauge!("database_up").set(u8::from(is_up));
        for task in self.tasks.iter().map(Task::status) {
            let seconds = |instant: Option<DateTime<Utc>>| {
                instant.map_or(0.0, |instant| instant.timestamp() as f64)
            };
            counter!("background_task_failures_total", "task" => task.name).increment(0);
            gauge!("background_task_failing", "task" => task.name)
                .set(u8::from(task.state == TaskState::Failing));
            gauge!("background_task_last_success_timestamp_seconds", "task" => task.name)
                .set(seconds(task.last_success_at_utc));
            gauge!("background_task_last_error_timestamp_seconds", "task" => task.name)
                .set(seconds(task.last_error_at_utc));
        }
        for (name, status) in [
            ("outbox_relay_state", &self.messaging.relay_status),
            ("inbox_consumer_state", &self.messaging.consumer_status),
        ] {
            for state in [
                LinkState::Running,
                LinkState::BrokerUnavailable,
                LinkState::BrokerBlocked,
                LinkState::Disabled,
            ] {
                gauge!(name, "state" => format!("{state:?}"))
                    .set(u8::from(status.get().state == state));
            }
        }
        self.metrics.render()
    }

    pub async fn sample(&self) -> Result<()> {
        self.metrics.run_upkeep();
        self.probe_storage().await?;
        let (at_utc, summary) = self.refresh().await?;
        let counts = &summary.counts;
        let backlog = counts.pending + counts.processing + counts.failed;
        let sent_total = summary.staged_total - backlog - counts.dead_lettered;
        let mut samples = self.samples.lock().unwrap_or_else(PoisonError::into_inner);
        if samples.back().is_some_and(|last| last.at_utc == at_utc) {
            return Ok(());
        }
        let rate = |last: &Sample| {
            (sent_total - last.sent_total).max(0) as f64
                / (at_utc - last.at_utc).as_seconds_f64().max(1.0)
        };
        let sent_per_second = samples.back().map_or(0.0, rate);
        let age = summary.oldest_unsent_age_seconds.unwrap_or_default();
        if samples.len() == SAMPLES_KEPT {
            samples.pop_front();
        }
        samples.push_back(Sample {
            at_utc,
            backlog,
            oldest_unsent_age_seconds: age,
            sent_per_second,
            sent_total,
        });
        Ok(())
    }

    async fn count_rewinds(&self) -> Result<()> {
        let Messaging {
            store, republisher, ..
        } = &*self.messaging;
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
        let terminations = store
            .unacknowledged_losses(republisher.recovery.terminations)
            .await?;
        gauge!("outbox_lost_terminations").set(terminations as f64);
        Ok(())
    }

    async fn refresh(&self) -> Result<(DateTime<Utc>, OutboxSummary)> {
        let mut gauges = self.gauges.lock().await;
        let at_utc = Utc::now();
        let started = Instant::now();
        if let Some((counted_at, _, summary)) = gauges
            .last
            .as_ref()
            .filter(|(_, fresh_until, _)| started < *fresh_until)
        {
            return Ok((*counted_at, summary.clone()));
        }
        let outbox = self
            .messaging
            .store
            .outbox_summary(self.messaging.reconcile_after)
            .await?;
        let inbox = self.messaging.store.inbox_summary().await?;
        let fresh_for = (started.elapsed() * REST_PER_COUNT).clamp(FRESH_FOR, LONGEST_REST);
        for (name, counts) in [
            ("outbox_messages", serde_json::to_value(&outbox.counts)?),
            ("inbox_messages", serde_json::to_value(&inbox.counts)?),
        ] {
            for (status, count) in counts.as_object().into_iter().flatten() {
                gauge!(name, "status" => status.clone()).set(count.as_f64().unwrap_or_default());
            }
        }
        gauge!("outbox_oldest_unsent_age_seconds")
            .set(outbox.oldest_unsent_age_seconds.unwrap_or_default());
        gauge!("outbox_awaiting_receipt").set(outbox.awaiting_receipt as f64);
        let disagreements: i64 = outbox
            .consumers
            .iter()
            .map(|backlog| backlog.disagreements)
            .sum();
        gauge!("outbox_disagreements").set(disagreements as f64);
        gauges.consumers.extend(
            outbox
                .consumers
                .iter()
                .map(|backlog| backlog.consumer.clone()),
        );
        for consumer in &gauges.consumers {
            let backlog = outbox
                .consumers
                .iter()
                .find(|backlog| backlog.consumer == *consumer);
            let (overdue, dead) =
                backlog.map_or((0, 0), |backlog| (backlog.overdue, backlog.dead_lettered));
            gauge!("outbox_overdue_receipts", "consumer" => consumer.clone()).set(overdue as f64);
            gauge!("outbox_consumer_dead_letters", "consumer" => consumer.clone()).set(dead as f64);
        }
        self.count_rewinds().await?;
        gauge!("inbox_queue_depth").set(
            self.messaging
                .queue_depth()
                .await
                .map_or(f64::NAN, |depth| depth as f64),
        );
        gauges.last = Some((at_utc, Instant::now() + fresh_for, outbox.clone()));
        Ok((at_utc, outbox))
    }
}
