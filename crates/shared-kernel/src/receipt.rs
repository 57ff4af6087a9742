//! The two control messages: a consumer's receipts, and the marker that asks whether it has caught
//! up.

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::broker::{Message, Outgoing, Queue, Route};

pub(crate) const MARKER: &str = "outbox.Marker";
const RECEIPTS: &str = "outbox.Receipts";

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

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub consumer: String,
    #[serde(default)]
    pub receipts: Vec<Receipt>,
    /// Echoes a marker: everything that was ahead of it has been reported, here or earlier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marker: Option<String>,
    /// The answer to the marker's check or, with no marker, a request for a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Value>,
}

impl Report {
    pub fn to(&self, producer: &str) -> Outgoing {
        control(
            RECEIPTS,
            &self.consumer,
            Queue::receipts(producer).name,
            self,
        )
    }
}

/// What a report has as its answer when it asks for a check.
pub(crate) fn asking_for_a_check() -> Value {
    json!({ "asks": true })
}

/// The message by which a consumer asks a producer to check for rewinds now, and not at its next
/// turn.
#[must_use]
pub fn check_request(consumer: &str, producer: &str) -> Outgoing {
    Report {
        consumer: consumer.to_owned(),
        answer: Some(asking_for_a_check()),
        ..Report::default()
    }
    .to(producer)
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MarkerBody {
    pub producer: String,
    pub marker: String,
    /// Only witnesses are sent one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Value>,
}

impl MarkerBody {
    pub fn new(producer: &str, cutoff: DateTime<Utc>, check: Option<Value>) -> Self {
        Self {
            producer: producer.to_owned(),
            marker: cutoff.to_rfc3339_opts(SecondsFormat::Micros, true),
            check,
        }
    }

    pub fn to(&self, queue: &Queue) -> Outgoing {
        control(MARKER, &self.producer, queue.name.clone(), self)
    }
}

fn control(kind: &str, source: &str, queue: String, body: &impl Serialize) -> Outgoing {
    let message = Message {
        id: Uuid::now_v7(),
        kind: kind.to_owned(),
        source: source.to_owned(),
        timestamp: Utc::now(),
        body: serde_json::to_vec(body).expect("a control message is plain data"),
        ..Message::default()
    };
    Outgoing::new(Route::Queue(queue), message)
}
