//! The repairs that an operator asks for, and their audit trail.

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::filters::{MessageStatus, TimeSpan};
use crate::values::{Instant, Name, Note};

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The queue that refused it is mended"}))]
pub struct RepairOne {
    /// For the audit trail.
    #[garde(dive)]
    pub reason: Note,

    /// Only to replay a Processed outbox row: the one queue that gets it again.
    #[garde(dive)]
    pub queue: Option<Name>,
}

/// At least one filter, and a reason.
#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({
    "status": "DeadLettered",
    "reason": "The queue that refused them is mended",
    "dryRun": true,
}))]
pub struct RepairMany {
    /// For the audit trail.
    #[garde(dive)]
    pub reason: Note,

    /// Only to replay Processed outbox rows: the one queue that gets them again.
    #[garde(dive)]
    pub queue: Option<Name>,

    /// Only count.
    #[serde(default)]
    pub dry_run: bool,

    pub status: Option<MessageStatus>,

    #[garde(dive)]
    pub event_type: Option<Name>,

    pub aggregate_id: Option<Uuid>,

    #[garde(dive)]
    pub correlation_id: Option<Name>,

    pub tenant_id: Option<i64>,

    #[schema(value_type = Option<Instant>)]
    pub from: Option<TimeSpan>,

    #[schema(value_type = Option<Instant>)]
    pub to: Option<TimeSpan>,

    /// Outbox rows that an outside queue refused.
    pub bypassed: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({
    "consumer": "payroll",
    "reason": "Payroll has moved to another system",
    "dryRun": true,
}))]
pub struct Waiver {
    #[garde(dive)]
    pub consumer: Name,

    #[garde(dive)]
    pub reason: Note,

    /// Only count.
    #[serde(default)]
    #[garde(skip)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Matched {
    /// The rows that were changed, or in a dry run would be.
    pub matched: i64,
}

/// Something that an operator did.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditRecord {
    /// The record's key, which rises with time.
    pub id: Uuid,

    /// When.
    pub at_utc: DateTime<Utc>,

    /// Who.
    pub user_id: String,

    /// `outbox` or `inbox`.
    pub side: String,

    /// `replay`, `discard`, `waive`, `republish` or `acknowledge`.
    pub action: String,

    /// The event, if a single one was named.
    pub event_id: Option<Uuid>,

    /// The filters, queue or consumer that were named.
    pub filter: Value,

    /// How many rows it changed.
    pub matched: i64,

    /// Why.
    pub reason: String,
}
