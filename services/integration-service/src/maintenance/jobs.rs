//! The two jobs. Each tells whether more is due at once.

use std::time::Duration;

use metrics::{counter, describe_counter, describe_gauge, gauge};
use service_host::{Background, INTEGRATION_SERVICE, Scheduler};
use unit_of_work::{Error, Result};

use super::queries;
use crate::confirmation::queries::is_unknown_to_producers;

const MIN_PURGE_INTERVAL: Duration = Duration::from_secs(1);
const MAX_PURGE_INTERVAL: Duration = Duration::from_secs(60);
const SAMPLE_INTERVAL: Duration = Duration::from_secs(5);

/// A `feed_retention` of zero keeps the entries for ever.
pub fn start(background: &mut Background, feed_retention: Duration) {
    describe_metrics();

    let purge_interval = if feed_retention.is_zero() {
        MAX_PURGE_INTERVAL
    } else {
        feed_retention.clamp(MIN_PURGE_INTERVAL, MAX_PURGE_INTERVAL)
    };
    background.every("feed-retention", purge_interval, move |scheduler| {
        purge(scheduler, feed_retention)
    });
    background.every("feed-sampler", SAMPLE_INTERVAL, sample);
}

async fn purge(scheduler: Scheduler, retention: Duration) -> Result<bool> {
    let trimmed = queries::trim_attempts(scheduler.all_tenants()).await?;
    count_purged("webhook_attempts", trimmed);
    if retention.is_zero() {
        return Ok(false);
    }

    let mut has_purged = false;
    for tenant in queries::tenants_to_purge(scheduler.all_tenants(), retention).await? {
        let unit = scheduler.unit(tenant).await?;
        let counts = match queries::purge_entries(&unit, retention).await {
            Ok(counts) => counts,
            // One tenant's lock must not keep the others' events.
            Err(Error::Busy(_)) => continue,
            Err(error) => return Err(error),
        };
        unit.commit().await?;

        count_purged("feed_entries", counts.purged.unsigned_abs());
        counter!("webhook_events_expired_total").increment(counts.undelivered.unsigned_abs());
        has_purged |= counts.purged > 0;
    }
    Ok(has_purged)
}

fn count_purged(table: &'static str, rows: u64) {
    counter!("retention_purged_total", "table" => table).increment(rows);
}

/// Sets the gauges. It fails while no producer knows of this service, so that the status shows it.
async fn sample(scheduler: Scheduler) -> Result<bool> {
    let totals = queries::endpoint_totals(scheduler.all_tenants()).await?;
    gauge!("webhook_endpoints", "status" => "Active").set(totals.active);
    gauge!("webhook_endpoints", "status" => "Paused").set(totals.paused);
    gauge!("webhook_backlog").set(totals.backlog);
    gauge!("webhook_failing_endpoints").set(totals.failing);
    gauge!("webhook_unattended_endpoints").set(totals.unattended);
    gauge!("webhook_longest_failure_seconds").set(totals.longest_failure_seconds);

    if is_unknown_to_producers(scheduler.all_tenants()).await? {
        let message = format!(
            "no producer has been heard from; \
             each needs {INTEGRATION_SERVICE}=# in its EXTRA_CONSUMERS"
        );
        return Err(Error::Internal(message.into()));
    }
    Ok(false)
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

    // A counter is exported only once it has been touched.
    counter!("webhook_events_expired_total").increment(0);
    for outcome in ["delivered", "failed"] {
        counter!("webhook_attempts_total", "outcome" => outcome).increment(0);
    }
}
