//! The consuming side: inbox rows and their counts.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{outbox::DeliveryStatus, tasks::Status};

/// Inbox rows by status.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "PascalCase")]
pub struct InboxCounts {
    pub handled: i64,
    pub dead_lettered: i64,
    pub discarded: i64,
}

/// The inbox at a glance.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxSummary {
    /// Rows by status.
    pub counts: InboxCounts,

    /// Whether the Handled count is an estimate, as it is above 100,000.
    pub handled_is_estimate: bool,

    /// When an event was last handled.
    pub last_handled_at_utc: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxOverview {
    pub service: String,

    #[serde(flatten)]
    pub summary: InboxSummary,

    /// The consumer in the replica that answers.
    pub consumer: Status,

    /// Messages that wait at the broker, or that any replica holds unfinished; null if the broker cannot say.
    pub queue_depth: Option<u64>,
}

/// An inbox row.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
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
    pub payload: Option<Value>,
}
