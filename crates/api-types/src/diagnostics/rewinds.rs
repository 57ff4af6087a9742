//! Rewinds, which are the times that a database went back, and announcing state again.

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::variants::display_as_variant;
use crate::values::Note;

/// How far a rewind is mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum RewindStatus {
    /// The witnesses are still being asked, or sent what they need.
    Healing,

    /// Every witness agrees with this database again.
    Healed,

    /// The witnesses know another database in this one's place. Nothing is healed until it is acknowledged.
    Foreign,
}

display_as_variant!(RewindStatus: Healing, Healed, Foreign);

/// A time that this database was found to have lost its recent past.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rewind {
    /// Its key.
    pub id: Uuid,

    /// When it was noticed.
    pub detected_at_utc: DateTime<Utc>,

    /// What was done before this is still there. The start of 1970 for another database.
    pub lost_after_utc: DateTime<Utc>,

    /// How far it is mended.
    pub status: RewindStatus,

    /// Events that a witness heard and this database forgot. It can grow while the status is Healing.
    pub lost_event_count: i64,

    /// Whether an operator has taken note. A lost event that turns up after the healing undoes that.
    pub acknowledged: bool,

    /// When they did.
    pub acknowledged_at_utc: Option<DateTime<Utc>>,

    /// When the healing ended.
    pub healed_at_utc: Option<DateTime<Utc>>,

    /// The witnesses that have yet to agree.
    pub waiting_for: Vec<String>,

    /// Lost events whose records are still to be announced again, or voided.
    pub unhealed_event_count: i64,

    /// What retention had purged before it could be compared.
    pub gaps: Vec<String>,
}

/// An event that a witness heard and this database forgot.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LostEvent {
    pub event_id: Uuid,
    pub event_type: String,
    pub aggregate_id: Uuid,
    pub tenant_id: Option<i64>,
    pub occurred_at_utc: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({
    "reason": "Restored from last night's backup; HR has redone the lost changes",
}))]
pub struct Acknowledgement {
    /// For the audit trail.
    #[garde(dive)]
    pub reason: Note,
}

/// With neither `aggregateId` nor `tenantId`, every tenant's records are announced.
#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"tenantId": 1, "reason": "Payroll has just subscribed", "dryRun": true}))]
pub struct Republication {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aggregate_id: Option<Uuid>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant_id: Option<i64>,

    /// For the audit trail.
    #[garde(dive)]
    pub reason: Note,

    /// Only count.
    #[serde(default)]
    pub dry_run: bool,
}
