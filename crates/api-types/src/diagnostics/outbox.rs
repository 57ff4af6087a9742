//! The producing side: outbox rows, their receipts and their counts.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::tasks::Status;
use super::variants::display_as_variant;

/// Where an outbox row stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum OutboxStatus {
    /// Waits to be claimed.
    Pending,

    /// In a relay's claim.
    Processing,

    /// Its last publish failed, and it will be tried again.
    Failed,

    /// The broker confirmed it.
    Processed,

    /// Refused too often. It holds up its aggregate until it is replayed or discarded.
    DeadLettered,

    /// An operator gave it up.
    Discarded,
}

display_as_variant!(OutboxStatus: Pending, Processing, Failed, Processed, DeadLettered, Discarded);

/// Outbox rows by status.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "PascalCase")]
pub struct OutboxCounts {
    pub pending: i64,
    pub processing: i64,
    pub failed: i64,
    pub processed: i64,
    pub dead_lettered: i64,
    pub discarded: i64,
}

/// What one consumer has not finished.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConsumerBacklog {
    /// Its name.
    pub consumer: String,

    /// Confirmed events with no receipt yet.
    pub awaiting: i64,

    /// Those that have waited too long.
    pub overdue: i64,

    /// Events that it reported as dead-lettered.
    pub dead_lettered: i64,

    /// Events that it will never handle, and that are neither made good nor acknowledged.
    pub disagreements: i64,
}

/// The outbox at a glance.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutboxSummary {
    /// Rows by status.
    pub counts: OutboxCounts,

    /// Whether the Processed count is an estimate, as it is above 100,000.
    pub processed_is_estimate: bool,

    /// The age of the oldest Pending, Processing or Failed row; null if there is none.
    pub oldest_unsent_age_seconds: Option<f64>,

    /// Receipts that are owed for confirmed events.
    pub awaiting_receipt: i64,

    /// The consumers that have something unfinished.
    pub consumers: Vec<ConsumerBacklog>,

    /// Rows ever staged, with those that rolled back.
    pub staged_total: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OutboxOverview {
    pub service: String,

    #[serde(flatten)]
    pub summary: OutboxSummary,

    /// The relay in the replica that answers.
    pub relay: Status,
}

/// What one consumer has done with one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum DeliveryStatus {
    /// No receipt has come.
    Awaiting,

    /// The handler's transaction committed.
    Handled,

    /// The consumer gave up, and keeps the message for an operator.
    DeadLettered,

    /// An operator decided that it need not be handled.
    Discarded,
}

display_as_variant!(DeliveryStatus: Awaiting, Handled, DeadLettered, Discarded);

/// What one consumer has done with an event.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryRow {
    /// Its name.
    pub consumer: String,

    /// Its last word.
    pub status: DeliveryStatus,

    /// When it reached that outcome, by its own clock.
    pub at_utc: Option<DateTime<Utc>>,

    /// Why it dead-lettered the event.
    pub error: Option<String>,

    /// How often the event was sent again because it was lost.
    pub resends: i32,
}

/// An outbox row, with what holds it up and who has handled it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutboxRow {
    /// The row's key.
    pub id: Uuid,

    /// The event's id.
    pub event_id: Uuid,

    /// The event's name.
    pub event_type: String,

    /// Where the row stands.
    pub status: OutboxStatus,

    /// Its place in the order of staging.
    pub sequence: i64,

    /// The aggregate that changed.
    pub aggregate_id: Uuid,

    /// The tenant, as the payload has it.
    pub tenant_id: Option<i64>,

    /// The producer.
    pub source_service: String,

    /// The flow that it belongs to.
    pub correlation_id: Option<String>,

    /// The event whose handler raised it.
    pub causation_id: Option<Uuid>,

    /// When the change was made.
    pub occurred_at_utc: DateTime<Utc>,

    /// When the broker confirmed it.
    pub processed_on_utc: Option<DateTime<Utc>>,

    /// Failed publishes.
    pub retry_count: i32,

    /// The last failure, until a publish succeeds.
    pub error_message: Option<String>,

    /// The claim that holds it.
    pub claim_id: Option<Uuid>,

    /// When that claim was made.
    pub processing_started_at: Option<DateTime<Utc>>,

    /// When a Failed row is tried again.
    pub next_attempt_at: Option<DateTime<Utc>>,

    /// The id of the earlier event of its aggregate that must go first.
    pub blocked_by: Option<Uuid>,

    /// Whether an outside queue refused it, so that the named consumers were sent it directly.
    pub bypassed: bool,

    /// One entry for each consumer that owes a receipt or has sent one.
    pub deliveries: Vec<DeliveryRow>,

    /// The whole event as published. Lists leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<Value>,
}

/// The outbox at one moment, over all replicas.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    pub at_utc: DateTime<Utc>,

    /// Pending, Processing and Failed rows.
    pub backlog: i64,

    pub oldest_unsent_age_seconds: f64,

    /// Rows that left the backlog each second since the last sample.
    pub sent_per_second: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Samples {
    /// Oldest first.
    pub items: Vec<Sample>,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FlowQuery {
    /// Leave the peers out.
    #[serde(default)]
    pub local: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Flow {
    /// Oldest first. `causationId` links each event to the one that caused it.
    pub events: Vec<OutboxRow>,

    /// Peers that did not answer, whose events are missing.
    #[schema(example = json!([]))]
    pub unreachable: Vec<String>,

    /// Whether a service has more than 500 events in this flow, and gave only its newest.
    pub truncated: bool,
}
