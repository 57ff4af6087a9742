//! The integration service's answers.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use uuid::Uuid;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub id: Uuid,
    pub version: i64,
    pub url: String,
    pub description: Option<String>,
    pub event_types: Vec<String>,
    pub status: String,
    pub paused_reason: Option<String>,
    pub backlog: u64,
    pub expired: u64,
    pub last_error: Option<String>,
    pub failing_since_utc: Option<DateTime<Utc>>,
    pub last_delivered_at_utc: Option<DateTime<Utc>>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub at_utc: DateTime<Utc>,
    pub event_id: Uuid,
    pub event_type: String,
    pub status_code: Option<u16>,
    pub error: Option<String>,
    pub duration_ms: u64,
}
