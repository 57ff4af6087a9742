//! An employee, and the request that creates one.

use std::{collections::BTreeMap, fmt};

use chrono::{DateTime, NaiveDate, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    custom_fields::CustomFieldsPatch,
    values::{Day, Email, Name},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum EmployeeStatus {
    Onboarding,
    Active,
    OnLeave,
    Offboarding,
    Terminated,
}

impl EmployeeStatus {
    /// The word that the API uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Onboarding => "Onboarding",
            Self::Active => "Active",
            Self::OnLeave => "OnLeave",
            Self::Offboarding => "Offboarding",
            Self::Terminated => "Terminated",
        }
    }
}

impl fmt::Display for EmployeeStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Employee {
    pub id: Uuid,

    pub version: i64,

    #[schema(example = "E000042")]
    pub employee_number: String,

    pub first_name: String,

    pub last_name: Option<String>,

    pub email: Option<String>,

    /// Null for any role but `hr` and `privacy`.
    pub personal_email: Option<String>,

    pub job_title: Option<String>,

    pub department: Option<String>,

    pub manager_id: Option<Uuid>,

    pub status: EmployeeStatus,

    /// True from the first day to the last: while Active, OnLeave or Offboarding.
    pub employed: bool,

    /// Also true during a leave while Offboarding.
    pub on_leave: bool,

    pub start_date: Option<NaiveDate>,

    pub last_day: Option<NaiveDate>,

    /// Whether the last day is the end of a fixed term.
    pub fixed_term: bool,

    /// Who takes over their reports when they leave.
    pub successor_id: Option<Uuid>,

    pub never_started: bool,

    /// Whether the asset service has everything back from this leaver.
    pub equipment_cleared: bool,

    /// Starts at 1, and rises with each rehire.
    pub employment: i32,

    /// How often a termination of theirs was undone after it had taken effect.
    pub reinstatements: i32,

    /// The application of the last hire.
    pub application_id: Option<Uuid>,

    /// Whether this employment is owed a starter kit.
    pub kit_due: bool,

    /// Whether their personal data was erased. The record cannot be changed then.
    pub erased: bool,

    /// Whether the record should never have existed. It is then in no list or report, and cannot be changed.
    pub voided: bool,

    /// Only `hr` is shown them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(
        value_type = BTreeMap<String, String>,
        required = false,
        example = json!({"Cost centre": "4711"})
    )]
    pub custom_fields: Option<BTreeMap<String, String>>,

    pub created_at_utc: DateTime<Utc>,

    pub updated_at_utc: DateTime<Utc>,
}

/// An email or an employee number is required.
#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({
    "firstName": "Ada",
    "lastName": "Müller",
    "email": "ada@example.com",
    "jobTitle": "Engineer",
    "department": "Platform"
}))]
pub struct NewEmployee {
    #[garde(dive)]
    pub first_name: Name,

    #[garde(dive)]
    pub last_name: Option<Name>,

    #[garde(dive)]
    pub email: Option<Email>,

    #[garde(dive)]
    pub personal_email: Option<Email>,

    /// Generated if absent.
    #[garde(dive)]
    pub employee_number: Option<Name>,

    #[garde(dive)]
    pub job_title: Option<Name>,

    #[garde(dive)]
    pub department: Option<Name>,

    pub manager_id: Option<Uuid>,

    /// A future date gives Onboarding, and any other Active.
    pub start_date: Option<Day>,

    #[garde(dive)]
    pub custom_fields: Option<CustomFieldsPatch>,
}
