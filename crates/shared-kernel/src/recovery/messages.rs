//! The messages of the recovery protocol, and their JSON.
//!
//! A sender writes every field, with null for one that has no value. A reader takes a missing field
//! as null, since its peer may run another release. That is why even the flags are `Option`s: a
//! store must not take a peer's silence for a "no".

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::receipt::DeliveryStatus;

/// An instant in RFC 3339. It stays text, so that it reaches the peer as the store wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timestamp(pub String);

impl From<DateTime<Utc>> for Timestamp {
    fn from(instant: DateTime<Utc>) -> Self {
        Self(instant.to_rfc3339())
    }
}

/// What each side says of itself and of its link, in both a check and an answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Handshake {
    /// The id of the sender's database.
    pub database: Option<Uuid>,

    /// The id that the sender remembers for the receiver's database, if they have met.
    #[serde(rename = "knows")]
    pub peer_database: Option<Uuid>,

    /// When the sender last recognised that database. If each side remembers another database, the
    /// one that has been out of touch for longer is Foreign.
    pub met_at: Option<Timestamp>,

    /// The database whose place the sender takes, since an operator acknowledged it as Foreign.
    pub replaces: Option<Uuid>,

    /// The sender's present token.
    pub token: Option<Timestamp>,

    /// The newest of the sender's tokens that came back as an echo.
    #[serde(rename = "previous")]
    pub previous_token: Option<Timestamp>,

    /// The receiver's token, as the sender has stored it.
    pub echo: Option<Timestamp>,

    /// How far the sender has compared the receiver's list. The next page must start here.
    pub read_at: Option<Timestamp>,

    /// The rest of that position, for entries with the same time.
    pub read_sequence: Option<i64>,

    /// When the sender last found a gap. A new value asks a producer to restate all its aggregates.
    pub gap_at: Option<Timestamp>,

    /// The newest `gap_at` of the receiver's that the sender has acted on.
    pub gap_seen: Option<Timestamp>,

    /// Whether the sender has a rewind that is Healing.
    #[serde(rename = "healing")]
    pub is_healing: Option<bool>,

    /// When the sender noticed its newest rewind.
    pub rewound_at: Option<Timestamp>,
}

/// A part of the sender's list, in the order of time and sequence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Page<T> {
    /// The position after which the page starts. The receiver moves on only if that is its own.
    pub from_at: Option<Timestamp>,

    /// The rest of that position.
    pub from_sequence: Option<i64>,

    /// The position of the last entry.
    pub last_at: Option<Timestamp>,

    /// The rest of that position.
    pub last_sequence: Option<i64>,

    /// Whether the page is full, so that another may follow.
    #[serde(rename = "more")]
    pub has_more: Option<bool>,

    /// No entry that has yet to commit can be older than this, so the next pass starts here.
    #[serde(rename = "settled")]
    pub settled_at: Option<Timestamp>,

    /// The time of the newest entry that retention has purged from the list.
    #[serde(rename = "purged")]
    pub purged_until: Option<Timestamp>,

    /// The entries.
    pub items: Vec<T>,
}

/// An entry of a producer's list: a receipt that it holds from the consumer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HeldReceipt {
    /// The event.
    #[serde(rename = "id")]
    pub event_id: Option<Uuid>,

    /// The outcome that the consumer reported.
    pub status: Option<DeliveryStatus>,

    /// The revision of that outcome.
    pub revision: Option<i32>,

    /// When the consumer reached it, by its own clock.
    pub at: Option<Timestamp>,
}

/// An entry of a consumer's list: an event that it received from the producer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HeardEvent {
    /// As in the envelope.
    #[serde(rename = "id")]
    pub event_id: Option<Uuid>,

    /// As in the envelope.
    #[serde(rename = "type")]
    pub event_type: Option<String>,

    /// As in the envelope.
    #[serde(rename = "aggregate")]
    pub aggregate_id: Option<Uuid>,

    /// As in the envelope.
    #[serde(rename = "tenant")]
    pub tenant_id: Option<i64>,

    /// As in the envelope.
    #[serde(rename = "occurred")]
    pub occurred_at: Option<Timestamp>,

    /// True if the consumer knows that the aggregate was erased.
    #[serde(rename = "erased")]
    pub is_erased: Option<bool>,
}

/// What a producer tells a witness, so that either can notice that it has gone back in time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Check {
    /// The producer's side of the link.
    #[serde(flatten)]
    pub handshake: Handshake,

    /// When the check was made. The answer repeats it.
    pub asked_at: Option<Timestamp>,

    /// Whether an event that healing needs has yet to reach the consumer, or to be reported.
    pub owes: Option<bool>,

    /// The next receipts to compare. There are none before the consumer has told its position, and
    /// none while checks go unanswered.
    pub page: Option<Page<HeldReceipt>>,
}

/// A consumer's reply to a [`Check`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Answer {
    /// The consumer's side of the link.
    #[serde(flatten)]
    pub handshake: Handshake,

    /// The database that sent the check. Any other ignores the answer.
    pub to: Option<Uuid>,

    /// The check's [`asked_at`](Check::asked_at).
    pub asked_at: Option<Timestamp>,

    /// The check's [`owes`](Check::owes).
    pub owed: Option<bool>,

    /// The events of the check's page that the inbox lacks. The producer sends them again.
    #[serde(rename = "forgot")]
    pub forgotten: Vec<Uuid>,

    /// Whether the consumer has more to compare, and wants the next check at once.
    #[serde(rename = "again")]
    pub wants_next_check: Option<bool>,

    /// The next events to compare.
    pub page: Option<Page<HeardEvent>>,
}

/// A consumer's request to be checked now, and not at the producer's next turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRequest {
    /// The presence of this field is what tells a request from an answer.
    asks: bool,
}

impl Default for CheckRequest {
    fn default() -> Self {
        Self { asks: true }
    }
}

/// What a consumer sends to a producer. Both kinds travel in the `answer` field of a report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reply {
    /// It asks for a check.
    Request(CheckRequest),
    /// It answers one.
    Answer(Box<Answer>),
}
