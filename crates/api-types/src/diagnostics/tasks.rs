//! The state of the relay, the consumer and the other background tasks.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::variants::display_as_variant;

/// How a relay or a consumer stands with the broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum LinkState {
    /// Connected and working.
    Running,

    /// Not connected, and trying again.
    BrokerUnavailable,

    /// Connected to a broker that takes no messages.
    BrokerBlocked,

    /// Not started.
    Disabled,
}

display_as_variant!(LinkState: Running, BrokerUnavailable, BrokerBlocked, Disabled);

/// A relay's or a consumer's state at one moment.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// How it stands with the broker.
    pub state: LinkState,

    /// What keeps it, or its receipts, from working, until that works again.
    pub last_error: Option<String>,
}

/// Whether a task does its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum TaskState {
    /// It has had nothing to do yet.
    Idle,

    /// Each part of its work succeeded when it was last tried.
    Working,

    /// Some part failed when it was last tried, and is being tried again.
    Failing,
}

display_as_variant!(TaskState: Idle, Working, Failing);

/// A background task at one moment.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskStatus {
    /// Such as `relay` or `consumer`.
    pub name: String,

    /// Whether it does its work.
    pub state: TaskState,

    /// When any part of its work last succeeded.
    pub last_success_at_utc: Option<DateTime<Utc>>,

    /// What is wrong while it is Failing; otherwise the last thing that went wrong.
    pub last_error: Option<String>,

    /// When something last went wrong.
    pub last_error_at_utc: Option<DateTime<Utc>>,

    /// When the oldest of its present faults began.
    pub failing_since_utc: Option<DateTime<Utc>>,

    /// How often something has gone wrong since the start.
    pub failures: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Tasks {
    pub service: String,

    /// Those that this replica runs.
    pub items: Vec<TaskStatus>,
}
