//! Who changed a resource, and when.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One change to a resource.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The resource's version after the change.
    pub version: i64,

    /// The event that it raised, or else the change's own name.
    #[schema(example = "EmployeeUpdated")]
    pub action: String,

    pub at_utc: DateTime<Utc>,

    /// The day from which it counts, where that may differ from the day of `atUtc`.
    pub effective_on: Option<NaiveDate>,

    pub user_id: String,

    pub correlation_id: String,

    /// Each field that changed, with `from` and `to`.
    #[schema(
        value_type = Object,
        example = json!({"jobTitle": {"from": "Engineer", "to": "Staff Engineer"}})
    )]
    pub changes: serde_json::Value,

    /// A reason that was given, or an explanation. Only the role that may change the resource sees it.
    pub note: Option<String>,
}
