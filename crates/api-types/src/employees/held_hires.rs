//! Held hires: those that change nothing until HR has decided who the candidate is.

use std::fmt;

use chrono::{DateTime, NaiveDate, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::values::Note;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldHire {
    pub application_id: Uuid,

    pub version: i64,

    /// The employee whom the candidate seems to be. Once it is Separated, the new employee.
    pub employee_id: Uuid,

    pub reason: HoldReason,

    pub status: HeldHireStatus,

    pub hired_at_utc: DateTime<Utc>,

    /// Null once it is settled.
    pub hire: Option<HeldJob>,
}

/// Who was hired, and for what.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldJob {
    pub first_name: String,

    pub last_name: Option<String>,

    /// The candidate's own address.
    pub email: String,

    pub job_title: String,

    pub department: Option<String>,

    pub start_date: NaiveDate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum HoldReason {
    /// The employee has a last day.
    TerminationScheduled,

    /// The employee left after the candidate had applied.
    TerminatedAfterApplying,

    /// The candidate has the employee's email, and only one of their two names.
    NameDiffers,
}

impl HoldReason {
    /// The word that the API uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::TerminationScheduled => "TerminationScheduled",
            Self::TerminatedAfterApplying => "TerminatedAfterApplying",
            Self::NameDiffers => "NameDiffers",
        }
    }
}

impl fmt::Display for HoldReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum HeldHireStatus {
    Held,

    Confirmed,

    Separated,

    Declined,

    /// Recruitment took it back before HR had decided.
    Rescinded,
}

impl HeldHireStatus {
    /// The word that the API uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Held => "Held",
            Self::Confirmed => "Confirmed",
            Self::Separated => "Separated",
            Self::Declined => "Declined",
            Self::Rescinded => "Rescinded",
        }
    }
}

impl fmt::Display for HeldHireStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "Agreed with her manager"}))]
pub struct HeldHireDecision {
    /// Kept in the held hire's history, for HR alone.
    #[garde(dive)]
    pub reason: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HeldHireFilter {
    pub employee_id: Option<Uuid>,
}
