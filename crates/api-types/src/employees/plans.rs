//! Plans: changes to an employee that are entered ahead of their day.

use std::fmt;

use chrono::{DateTime, NaiveDate, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::patch::EmployeePatch;
use crate::values::{Day, Note};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub id: Uuid,

    pub version: i64,

    pub employee_id: Uuid,

    /// The employment that it is for.
    pub employment: i32,

    pub action: PlanAction,

    pub effective_on: NaiveDate,

    pub changes: Option<EmployeePatch>,

    pub status: PlanStatus,

    /// Why it failed, was cancelled, or left a hire's manager out.
    pub reason: Option<String>,

    /// The hire whose job it begins.
    pub application_id: Option<Uuid>,

    /// Set where HR confirmed a hire that starts some days after the person's last day. The plan then rehires them.
    pub return_confirmed_at_utc: Option<DateTime<Utc>>,

    pub created_at_utc: DateTime<Utc>,

    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum PlanAction {
    Update,
    StartLeave,
    EndLeave,
}

impl PlanAction {
    /// The word that the API uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Update => "Update",
            Self::StartLeave => "StartLeave",
            Self::EndLeave => "EndLeave",
        }
    }
}

impl fmt::Display for PlanAction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum PlanStatus {
    Planned,
    Applied,
    Cancelled,
    Failed,
}

impl PlanStatus {
    /// The word that the API uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Planned => "Planned",
            Self::Applied => "Applied",
            Self::Cancelled => "Cancelled",
            Self::Failed => "Failed",
        }
    }
}

impl fmt::Display for PlanStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({
    "action": "Update",
    "effectiveOn": "2030-02-01",
    "changes": {"jobTitle": "Staff Engineer"}
}))]
pub struct NewPlan {
    pub action: PlanAction,

    pub effective_on: Day,

    /// For an `Update`.
    #[garde(dive)]
    pub changes: Option<EmployeePatch>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The move is off"}))]
pub struct PlanCancellation {
    #[garde(dive)]
    pub reason: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PlanFilter {
    pub employee_id: Option<Uuid>,

    pub status: Option<PlanStatus>,

    /// Those whose day is this one or an earlier one.
    #[param(value_type = Option<String>, format = Date)]
    pub until: Option<Day>,

    /// Those whose day is this one or a later one.
    #[param(value_type = Option<String>, format = Date)]
    pub since: Option<Day>,
}
