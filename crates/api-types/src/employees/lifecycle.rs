//! The requests that move an employee from one status to another.

use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::values::{Day, Note};

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"startDate": "2030-09-02"}))]
pub struct Postponement {
    /// A future day.
    pub start_date: Day,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"lastDay": "2030-06-30", "reason": "Moving abroad"}))]
pub struct Terminate {
    /// Today or later schedules the termination, or moves its day. An earlier day, or none, ends the employment now.
    /// For a joiner, a day on or after their start makes a fixed term.
    pub last_day: Option<Day>,

    /// Kept in the history, for HR alone.
    #[garde(dive)]
    pub reason: Option<Note>,

    /// For someone who never turned up; ends the employment now.
    pub never_started: Option<bool>,

    /// Marks `lastDay` as the end of a fixed term.
    pub fixed_term: Option<bool>,

    /// Takes over the leaver's reports. If absent, or gone by then, the leaver's manager does.
    pub successor_id: Option<Uuid>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The wrong person was terminated"}))]
pub struct Reinstatement {
    /// Kept in the history, for HR alone.
    #[garde(dive)]
    pub reason: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"startDate": "2030-09-02"}))]
pub struct Rehire {
    /// Today if absent.
    pub start_date: Option<Day>,
}
