//! An application's interviews.

use std::ops::Deref;

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::values::{Instant, Name, Note, present};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Interview {
    pub id: Uuid,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,

    /// Set once the interview is completed.
    pub recommendation: Option<String>,

    /// What was noted when it was completed or cancelled.
    pub notes: Option<String>,

    pub cancelled: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Interviews(pub Vec<Interview>);

impl Deref for Interviews {
    type Target = [Interview];

    fn deref(&self) -> &[Interview] {
        &self.0
    }
}

// An interview that is still to be held or written up, in the list across all applications.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenInterview {
    pub id: Uuid,
    pub application_id: Uuid,
    pub candidate_id: Uuid,
    pub opening_id: Uuid,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"scheduledAt": "2030-03-02T09:00:00Z", "interviewer": "Grace Tanaka"}))]
pub struct NewInterview {
    #[garde(skip)]
    pub scheduled_at: Instant,

    #[garde(dive)]
    pub interviewer: Name,
}

/// The fields to change.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"scheduledAt": "2030-03-04T14:00:00Z"}))]
pub struct InterviewPatch {
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(skip)]
    #[schema(nullable = false)]
    pub scheduled_at: Option<Instant>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub interviewer: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"recommendation": "Hire", "notes": "Knows her queues"}))]
pub struct InterviewResult {
    /// A short verdict in your own words. It travels in the event.
    #[garde(dive)]
    pub recommendation: Name,

    /// These stay in this service.
    #[garde(dive)]
    pub notes: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The candidate is ill"}))]
pub struct InterviewCancellation {
    /// Kept as the interview's `notes`.
    #[garde(dive)]
    pub reason: Option<Note>,
}
