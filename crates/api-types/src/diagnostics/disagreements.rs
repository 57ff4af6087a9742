//! Discarded events that a consumer still lacks.

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::variants::display_as_variant;
use crate::values::Note;

/// How far a disagreement is mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum DisagreementStatus {
    /// The present state is being sent in the event's place.
    Mending,

    /// No present state can take the event's place, or that was discarded too.
    Unmended,
}

display_as_variant!(DisagreementStatus: Mending, Unmended);

/// An event that was discarded, so that a consumer may know less than this service.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Disagreement {
    /// The event that was discarded.
    pub event_id: Uuid,

    /// The consumer that lacks it.
    pub consumer: String,

    /// As in the envelope.
    pub event_type: String,

    /// As in the envelope.
    pub aggregate_id: Uuid,

    /// As in the envelope.
    pub tenant_id: Option<i64>,

    /// When this service learned of the discard.
    pub discarded_at_utc: DateTime<Utc>,

    /// How far it is mended.
    pub status: DisagreementStatus,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({
    "eventId": "0198a7c0-5e1b-7c3d-9f42-6b8d1e0a7c55",
    "reason": "IT has entered the return by hand",
}))]
pub struct DisagreementAcknowledgement {
    /// The discarded event.
    #[garde(skip)]
    pub event_id: Option<Uuid>,

    /// In place of `eventId`: every disagreement that is Unmended, in all tenants.
    #[garde(skip)]
    #[serde(default)]
    pub all_unmended: bool,

    /// Only this consumer's disagreements.
    #[garde(dive)]
    pub consumer: Option<Note>,

    /// For the audit trail.
    #[garde(dive)]
    pub reason: Note,
}
