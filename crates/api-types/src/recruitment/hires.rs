//! Hiring a candidate, and taking a hire back.

use chrono::NaiveDate;
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::values::{Day, Email, Note};

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"workEmail": "ada@example.com"}))]
pub struct Hire {
    /// The new employee's address. If it is absent or taken, they have none until HR gives them one.
    #[garde(dive)]
    pub work_email: Option<Email>,

    /// The employee or leaver that the candidate already is, where their email does not show it.
    pub employee_id: Option<Uuid>,

    /// The offer's if absent.
    pub start_date: Option<Day>,

    /// One who is unknown or has left is left out, and the employee's history says so.
    pub manager_id: Option<Uuid>,

    /// Makes a new employee, whoever has the candidate's email.
    pub new_employee: Option<bool>,

    /// By default a current employee's new job begins on the start date, as a plan. With `false`, it begins at once.
    pub defer_move: Option<bool>,
}

/// What the recruiter said when hiring.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HireTerms {
    /// The offer's, unless the hire gave another.
    pub start_date: Option<NaiveDate>,

    pub manager_id: Option<Uuid>,
    pub new_employee: bool,
    pub defer_move: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "Took another offer"}))]
pub struct Rescission {
    #[garde(dive)]
    pub reason: Option<Note>,
}
