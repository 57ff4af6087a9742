//! A consumer's word on what became of an event.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// What one consumer has done with one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "postgres", derive(sqlx::Type), sqlx(type_name = "varchar"))]
#[non_exhaustive]
pub enum DeliveryStatus {
    /// No receipt has come.
    #[default]
    Awaiting,
    /// The handler's transaction committed.
    Handled,
    /// The consumer gave up, and keeps the message for an operator.
    DeadLettered,
    /// An operator decided that it need not be handled.
    Discarded,
}

/// A consumer's word on one event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "postgres", derive(sqlx::FromRow))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Receipt {
    /// The event.
    pub event_id: Uuid,

    /// The outcome.
    pub status: DeliveryStatus,

    /// Starts at 1 and rises when the outcome changes. The highest wins, in whatever order receipts
    /// arrive.
    pub revision: i32,

    /// When the outcome was reached.
    pub at_utc: DateTime<Utc>,

    /// Why a dead letter failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
