//! Applications: one candidate's way to one opening.

use std::fmt;

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{hires::HireTerms, interviews::Interviews, offers::Offer};
use crate::values::Note;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum ApplicationStatus {
    Applied,
    Screening,
    Interviewing,
    Offered,
    OfferAccepted,
    Hired,
    Rejected,
    Withdrawn,
}

impl ApplicationStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Applied => "Applied",
            Self::Screening => "Screening",
            Self::Interviewing => "Interviewing",
            Self::Offered => "Offered",
            Self::OfferAccepted => "OfferAccepted",
            Self::Hired => "Hired",
            Self::Rejected => "Rejected",
            Self::Withdrawn => "Withdrawn",
        }
    }
}

impl fmt::Display for ApplicationStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    pub id: Uuid,
    pub version: i64,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub status: ApplicationStatus,
    pub interviews: Interviews,
    pub offer: Option<Offer>,
    pub hire: Option<HireTerms>,

    /// The hire has changed nothing so far, and waits for HR's decision.
    pub awaits_hr: bool,

    /// HR decided that the hire does not happen.
    pub declined_by_hr: bool,

    /// Whether the employment that the hire led to ended before it began, or HR voided its record.
    pub never_started: bool,

    /// Why it was rejected, or its hire rescinded.
    pub reason: Option<String>,

    /// The employee that the hire led to, once the employee service has said.
    pub employee_id: Option<Uuid>,

    /// Whether its candidate was erased, and with them its notes, reasons and salary.
    pub erased: bool,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
pub struct NewApplication {
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The role needs more experience"}))]
pub struct Rejection {
    #[garde(dive)]
    pub reason: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ApplicationFilter {
    pub status: Option<ApplicationStatus>,
    pub opening_id: Option<Uuid>,
    pub candidate_id: Option<Uuid>,

    /// Those whose hire led to this employee.
    pub employee_id: Option<Uuid>,

    /// Words that find the candidate or the opening.
    pub q: Option<String>,

    /// Without it, the oldest comes first.
    #[param(inline)]
    pub sort: Option<ApplicationSort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum ApplicationSort {
    Newest,
}
