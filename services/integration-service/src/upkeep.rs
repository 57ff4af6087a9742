//! Work by the clock: retention, and the samples behind this service's own metrics.

use std::time::Duration;

use metrics::{counter, describe_counter, describe_gauge, gauge};
use service_host::{Background, INTEGRATION_SERVICE, Scheduler};
use unit_of_work::{Error, Result};

use crate::db::{attempts, producers, retention, standing};

const RETENTION_INTERVAL: Duration = Duration::from_secs(60);
const SAMPLE_INTERVAL: Duration = Duration::from_secs(5);

pub fn start(background: &mut Background, feed_retention: Duration) {
    describe_metrics();
    let age = Some(feed_retention).filter(|age| !age.is_zero());
    let pause = age
        .unwrap_or(RETENTION_INTERVAL)
        .clamp(Duration::from_secs(1), RETENTION_INTERVAL);
    background.every("feed-retention", pause, move |scheduler| {
        purge(scheduler, age)
    });
    background.every("feed-sampler", SAMPLE_INTERVAL, sample);
}

fn describe_metrics() {
    describe_counter!(
        "webhook_attempts_total",
        "Deliveries tried, by whether they were delivered or failed."
    );
    describe_counter!(
        "webhook_events_expired_total",
        "Deliveries that FEED_RETENTION ended before they succeeded."
    );
    describe_gauge!("webhook_endpoints", "Endpoints of all tenants, by status.");
    describe_gauge!("webhook_backlog", "Events that endpoints are still owed.");
    describe_gauge!(
        "webhook_failing_endpoints",
        "Endpoints with a delivery that has failed, unless a user paused them."
    );
    describe_gauge!(
        "webhook_longest_failure_seconds",
        "How long the oldest such delivery has been failing."
    );
    describe_gauge!(
        "webhook_unattended_endpoints",
        "Active endpoints with an event due for a minute, and no sender."
    );
    describe_gauge!(
        "feed_waiting_readers",
        "Requests that this replica holds until the feed grows."
    );
    counter!("webhook_events_expired_total").increment(0);
    for outcome in ["delivered", "failed"] {
        counter!("webhook_attempts_total", "outcome" => outcome).increment(0);
    }
}

async fn purge(scheduler: Scheduler, age: Option<Duration>) -> Result<bool> {
    let count = |table: &'static str, rows: u64| {
        counter!("retention_purged_total", "table" => table).increment(rows)
    };
    count(
        "webhook_attempts",
        attempts::trim(scheduler.all_tenants()).await?,
    );
    let Some(age) = age else { return Ok(false) };
    let mut has_purged = false;
    for tenant in retention::due(scheduler.all_tenants(), age).await? {
        let unit = scheduler.unit(tenant).await?;
        let outcome = match retention::purge(&unit, age).await {
            // One tenant's lock must not keep the others' events.
            Err(Error::Busy(_)) => continue,
            outcome => outcome?,
        };
        unit.commit().await?;
        count("feed_entries", outcome.purged.unsigned_abs());
        counter!("webhook_events_expired_total").increment(outcome.undelivered.unsigned_abs());
        has_purged |= outcome.purged > 0;
    }
    Ok(has_purged)
}

async fn sample(scheduler: Scheduler) -> Result<bool> {
    let totals = standing::totals(scheduler.all_tenants()).await?;
    gauge!("webhook_endpoints", "status" => "Active").set(totals.active);
    gauge!("webhook_endpoints", "status" => "Paused").set(totals.paused);
    gauge!("webhook_backlog").set(totals.backlog);
    gauge!("webhook_failing_endpoints").set(totals.failing);
    gauge!("webhook_unattended_endpoints").set(totals.unattended);
    gauge!("webhook_longest_failure_seconds").set(totals.longest_failure_seconds);
    if producers::are_all_unknown(scheduler.all_tenants()).await? {
        let way = format!(
            "no producer has been heard from; each needs {INTEGRATION_SERVICE}=# in its EXTRA_CONSUMERS"
        );
        return Err(Error::Internal(way.into()));
    }
    Ok(false)
}
