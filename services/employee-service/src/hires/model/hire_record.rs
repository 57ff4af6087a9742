//! What is remembered of a hire. It is kept for longer than the inbox remembers the event.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sea_orm::{FromJsonQueryResult, FromQueryResult};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::employees::model::{ApplicationId, EmployeeId};

#[derive(Clone, Debug, Default, PartialEq, FromQueryResult)]
pub struct HireRecord {
    pub application_id: ApplicationId,

    /// Absent where the rescind came first.
    pub employee_id: Option<EmployeeId>,

    /// The employment that the job is in. Absent or 0 where the hire gave no job.
    pub employment: Option<i32>,

    /// Whether that employment began with this hire.
    pub started_employment: bool,

    pub hired_at_utc: Option<DateTime<Utc>>,
    pub rescinded_at_utc: Option<DateTime<Utc>>,

    /// Each field that the hire set, even to the value that it had.
    pub changes: FieldChanges,

    /// The employee's version after those changes. It puts one person's hires in order.
    pub changed_at_version: i64,
}

/// The keys are the fields' names in the API.
#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct FieldChanges(pub BTreeMap<String, FieldChange>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub from: Value,
    pub to: Value,
}
