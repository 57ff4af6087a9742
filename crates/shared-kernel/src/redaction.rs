//! What an erasure leaves of an event, and what proves that the consumers have followed it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What stays in the `data` of an erased aggregate's events.
///
/// Any other field becomes null if it holds text, and is left out if not. `erased: true` is added.
/// Keep or replace each field that a consumer requires, so that a redacted event still decodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Redaction {
    kept: Vec<String>,
    replaced: Map<String, Value>,
}

impl Redaction {
    /// Leaves these fields as they are.
    pub fn keeping(fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            kept: fields.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// Gives a field this value, in each event that has the field.
    #[must_use]
    pub fn replacing(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.replaced.insert(field.to_owned(), value.into());
        self
    }
}

/// How one consumer stands with an erasure. They are ordered from done to most in need of an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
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

/// The receipts of an erasure. They outlive retention.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Proof {
    /// When the aggregate was first redacted in this database.
    pub erased_at_utc: DateTime<Utc>,

    /// By the consumers' names.
    pub consumers: BTreeMap<String, ProofStatus>,
}

impl Proof {
    /// Whether every consumer has handled it.
    pub fn is_complete(&self) -> bool {
        self.consumers
            .values()
            .all(|status| *status == ProofStatus::Handled)
    }

    /// Whether it can only be completed by announcing the erasure again.
    pub fn is_stuck(&self) -> bool {
        self.consumers
            .values()
            .any(|status| *status >= ProofStatus::Discarded)
    }

    /// Adds the receipts of an erasure that followed from this one. For each consumer, the worse
    /// status counts.
    pub fn include(&mut self, consumers: impl IntoIterator<Item = (String, ProofStatus)>) {
        for (consumer, status) in consumers {
            let worst = self.consumers.entry(consumer).or_insert(status);
            *worst = status.max(*worst);
        }
    }
}
