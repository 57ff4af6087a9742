//! The employee service's events about a hire that it did not apply. Recruiters read them, so they
//! name no employee and give no reason.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use shared_kernel::EventSpec;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::producer::{HIRE, RECRUITMENT};

/// A hire has changed nothing so far, and waits for HR's decision.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HireHeld {
    pub application_id: Uuid,

    /// That of the `CandidateHired`. An application that was reopened can be hired a second time.
    pub hired_at_utc: DateTime<Utc>,
}

event!(HireHeld: "applicationId");

/// HR decided that a held hire does not happen. Recruitment answers with `HireRescinded`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HireDeclined {
    pub application_id: Uuid,

    /// That of the `CandidateHired`.
    pub hired_at_utc: DateTime<Utc>,
}

event!(HireDeclined: "applicationId");

pub(crate) fn catalog() -> Vec<EventSpec> {
    vec![
        HIRE.publishes::<HireHeld>(&[RECRUITMENT.service]),
        HIRE.publishes::<HireDeclined>(&[RECRUITMENT.service]),
    ]
}
