//! Erasing a person, and gathering their data.

use std::fmt;

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::history::HistoryEntry;
use crate::values::Note;

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "Request of 2 March, ticket 4711"}))]
pub struct ErasureRequest {
    /// Kept in the history. Words of the person's names, addresses and number are struck out of it.
    #[garde(dive)]
    pub reason: Note,
}

/// An erasure's proof.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    /// Complete once every consumer has handled it.
    pub status: ErasureStatus,

    pub erased_at_utc: DateTime<Utc>,

    /// Each named consumer of the person's events.
    pub consumers: Vec<ErasureReceipt>,

    /// The candidate who became this employee has a live application, and is erased when it ends.
    pub waits_for_application: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum ErasureStatus {
    InProgress,
    Complete,
}

impl ErasureStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InProgress => "InProgress",
            Self::Complete => "Complete",
        }
    }
}

impl fmt::Display for ErasureStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ErasureReceipt {
    #[schema(example = "asset-service")]
    pub consumer: String,

    pub status: ProofStatus,
}

/// How one consumer stands with an erasure. They are ordered from done to most in need of an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub enum ProofStatus {
    /// Its receipt says that it has handled the erasure.
    Handled,

    /// No receipt has come.
    Awaiting,

    /// It gave up, and keeps the event for an operator.
    DeadLettered,

    /// An operator gave the event or the receipt up.
    Discarded,

    /// It takes other events of the person, but its patterns match none of the erasure's.
    NotSubscribed,
}

impl ProofStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Handled => "Handled",
            Self::Awaiting => "Awaiting",
            Self::DeadLettered => "DeadLettered",
            Self::Discarded => "Discarded",
            Self::NotSubscribed => "NotSubscribed",
        }
    }
}

impl fmt::Display for ProofStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// What a service keeps about a person beside their records.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Trail {
    /// Every change to those records, with its note.
    pub history: Vec<RecordChange>,

    /// Their events that the outbox still has, and their dead letters.
    #[schema(value_type = Vec<Object>, example = json!([]))]
    pub events: Vec<serde_json::Value>,
}

impl Trail {
    pub fn is_empty(&self) -> bool {
        self.history.is_empty() && self.events.is_empty()
    }
}

/// One change to one of a person's records.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordChange {
    pub record_id: Uuid,

    #[serde(flatten)]
    pub entry: HistoryEntry,
}
