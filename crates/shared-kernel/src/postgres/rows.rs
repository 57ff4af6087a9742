//! What the operator's queries return.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::FromRow;
use uuid::Uuid;

use crate::receipt::DeliveryStatus;

/// Where an outbox row stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[sqlx(type_name = "varchar")]
#[non_exhaustive]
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

/// Outbox rows by status.
#[derive(Clone, Debug, Default, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is a status")]
pub struct OutboxCounts {
    pub pending: i64,
    pub processing: i64,
    pub failed: i64,
    pub processed: i64,
    pub dead_lettered: i64,
    pub discarded: i64,
}

/// What one consumer has not finished.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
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
#[derive(Clone, Debug, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OutboxSummary {
    /// Rows by status.
    #[sqlx(flatten)]
    pub counts: OutboxCounts,

    /// Whether the Processed count is an estimate, as it is above 100,000.
    pub processed_is_estimate: bool,

    /// The age of the oldest Pending, Processing or Failed row; null if there is none.
    pub oldest_unsent_age_seconds: Option<f64>,

    /// Receipts that are owed for confirmed events.
    pub awaiting_receipt: i64,

    /// The consumers that have something unfinished.
    #[sqlx(json)]
    pub consumers: Vec<ConsumerBacklog>,

    /// Rows ever staged, with those that rolled back.
    pub staged_total: i64,
}

/// What one consumer has done with an event.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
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
#[derive(Clone, Debug, Serialize, Deserialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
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
    #[sqlx(rename = "tenant_number")]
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
    #[sqlx(json)]
    pub deliveries: Vec<DeliveryRow>,

    /// The whole event as published. Lists leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[sqlx(default)]
    pub payload: Option<Value>,
}

/// Inbox rows by status.
#[derive(Clone, Debug, Default, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is a status")]
pub struct InboxCounts {
    pub handled: i64,
    pub dead_lettered: i64,
    pub discarded: i64,
}

/// The inbox at a glance.
#[derive(Clone, Debug, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InboxSummary {
    /// Rows by status.
    #[sqlx(flatten)]
    pub counts: InboxCounts,

    /// Whether the Handled count is an estimate, as it is above 100,000.
    pub handled_is_estimate: bool,

    /// When an event was last handled.
    pub last_handled_at_utc: Option<DateTime<Utc>>,
}

/// An inbox row.
#[derive(Clone, Debug, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InboxRow {
    /// The event's id, or one made up for a message that is not an event.
    pub event_id: Uuid,

    /// Whose row it is.
    pub consumer: String,

    /// The event's name; empty for a message that is not an event.
    pub event_type: String,

    /// The outcome.
    pub status: DeliveryStatus,

    /// Its place in the order of arrival.
    pub sequence: i64,

    /// The producer.
    pub source_service: String,

    /// The aggregate that changed.
    pub aggregate_id: Option<Uuid>,

    /// The event's tenant.
    #[sqlx(rename = "tenant_number")]
    pub tenant_id: Option<i64>,

    /// The flow that it belongs to.
    pub correlation_id: Option<String>,

    /// When the outcome was reached.
    pub changed_at_utc: DateTime<Utc>,

    /// Handler failures that led to dead letters.
    pub failed_attempts: i32,

    /// Why it was dead-lettered.
    pub error_message: Option<String>,

    /// Whether a replay waits for a consumer to carry it out.
    pub replay_due: bool,

    /// A dead letter's body: its JSON, or else its bytes as text. Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[sqlx(skip)]
    pub payload: Option<Value>,
}

/// Something that an operator did.
#[derive(Clone, Debug, Serialize, FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AuditRecord {
    /// The record's key, which rises with time.
    pub id: Uuid,

    /// When.
    pub at_utc: DateTime<Utc>,

    /// Who.
    pub user_id: String,

    /// `outbox` or `inbox`.
    pub side: String,

    /// `replay`, `discard`, `waive`, `republish` or `acknowledge`.
    pub action: String,

    /// The event, if a single one was named.
    pub event_id: Option<Uuid>,

    /// The filters, queue or consumer that were named.
    pub filter: Value,

    /// How many rows it changed.
    pub matched: i64,

    /// Why.
    pub reason: String,
}
