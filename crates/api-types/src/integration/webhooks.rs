//! Webhooks: the endpoints that are sent a tenant's events.
//!
//! The requests are generic over the type of their patterns. A client writes plain
//! [`EventPattern`]s. The service reads them into a type of its own, which checks each against the
//! catalog of events.

use std::fmt;

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::values::{Note, present};

/// A routing key, in which `*` or `#` may stand for a word; `#` alone; or an event's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(example = "employee.*")]
pub struct EventPattern(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum WebhookStatus {
    Active,
    Paused,
}

impl WebhookStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "Active",
            Self::Paused => "Paused",
        }
    }
}

impl fmt::Display for WebhookStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum PausedReason {
    /// A user paused it.
    Requested,

    /// It answered 410.
    Gone,

    /// This service's database went back. It goes on by itself once an operator has acknowledged that.
    Rewind,
}

impl PausedReason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Requested => "Requested",
            Self::Gone => "Gone",
            Self::Rewind => "Rewind",
        }
    }
}

impl fmt::Display for PausedReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub id: Uuid,
    pub version: i64,

    /// Whatever could be a token is shown as `***`.
    pub url: String,

    #[schema(value_type = Vec<EventPattern>)]
    pub event_types: Vec<String>,

    pub description: Option<String>,
    pub status: WebhookStatus,
    pub paused_reason: Option<PausedReason>,

    #[serde(flatten)]
    pub standing: WebhookStanding,

    /// For each of `eventTypes` that looks mistyped.
    #[schema(example = json!([]))]
    pub warnings: Vec<String>,

    pub secret_rotated_at_utc: Option<DateTime<Utc>>,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

// How an endpoint's deliveries are going.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookStanding {
    /// Events that it is still owed.
    pub backlog: i64,

    /// The last thing that went wrong. It stays after that has passed; `failingSinceUtc` tells whether it has.
    #[schema(required, example = "it answered 503 Service Unavailable")]
    pub last_error: Option<String>,

    pub last_error_at_utc: Option<DateTime<Utc>>,

    /// When the oldest delivery that is still being retried first failed.
    pub failing_since_utc: Option<DateTime<Utc>>,

    pub last_delivered_at_utc: Option<DateTime<Utc>>,

    /// Events that `FEED_RETENTION` took before they were delivered.
    pub expired: i64,
}

// This type and the two requests below can hold a secret, so they have no `Debug` form to log.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct WebhookWithSecret {
    #[serde(flatten)]
    pub webhook: Webhook,

    /// Give it to a Standard Webhooks library. No other answer has it.
    #[schema(example = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=")]
    pub secret: String,
}

#[derive(Clone, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({
    "url": "https://payroll.example.com/staffrelay",
    "eventTypes": ["employee.*"],
    "description": "Payroll"
}))]
pub struct NewWebhook<P = EventPattern> {
    #[garde(skip)]
    pub url: String,

    /// Default: all.
    #[garde(length(min = 1, max = 100))]
    #[schema(value_type = Option<Vec<EventPattern>>, min_items = 1, max_items = 100)]
    pub event_types: Option<Vec<P>>,

    #[garde(dive)]
    pub description: Option<Note>,
}

#[derive(Clone, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(bound(deserialize = "P: Deserialize<'de>"))]
#[schema(example = json!({"eventTypes": ["employee.*", "asset.AssetAssigned"]}))]
pub struct WebhookChanges<P = EventPattern> {
    /// What has failed is tried at once at the new URL. The URL as it is shown, with `***`, changes nothing.
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(skip)]
    #[schema(nullable = false)]
    pub url: Option<String>,

    /// What they no longer take leaves the backlog.
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(length(min = 1, max = 100))]
    #[schema(
        value_type = Option<Vec<EventPattern>>,
        nullable = false,
        min_items = 1,
        max_items = 100
    )]
    pub event_types: Option<Vec<P>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub description: Option<Option<Note>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({}))]
pub struct WebhookReplay {
    /// A `nextCursor` from /api/events. Without it, all that the feed keeps is sent.
    #[garde(skip)]
    pub after: Option<String>,
}
