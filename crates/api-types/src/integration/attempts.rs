//! The record of each try at a delivery.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

/// One try at sending an event.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub at_utc: DateTime<Utc>,
    pub event_id: Uuid,

    #[schema(example = "EmployeeCreated")]
    pub event_type: String,

    /// Null if no answer came.
    #[schema(required, example = 204)]
    pub status_code: Option<i32>,

    /// Null if it was delivered.
    #[schema(required)]
    pub error: Option<String>,

    pub duration_ms: i32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AttemptFilter {
    pub event_id: Option<Uuid>,

    /// Only those that failed, or only those that did not.
    pub failed: Option<bool>,
}
