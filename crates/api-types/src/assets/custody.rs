//! Custody: handing an asset out, ending its custody, and who has held what.

use chrono::{DateTime, NaiveDate, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::values::{Day, Note};

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"employeeId": "019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70"}))]
pub struct Assignment {
    pub employee_id: Uuid,

    /// If absent, the employee's oldest pending request of this category is fulfilled.
    pub request_id: Option<Uuid>,

    pub due_on: Option<Day>,

    /// For custody that began before today. It cannot begin before the last one ended.
    pub assigned_on: Option<Day>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"mistake": false}))]
pub struct CheckIn {
    /// For an asset that came back before today.
    pub returned_on: Option<Day>,

    /// The holder never had it. The custody leaves the history, and the request that it fulfilled is Pending again.
    pub mistake: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum LossCondition {
    Lost,
    Damaged,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Report, example = json!({"condition": "Lost", "note": "Left on a train"}))]
pub struct LossReport {
    #[garde(skip)]
    pub condition: LossCondition,

    #[garde(dive)]
    pub note: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"note": "New battery, back in a week"}))]
pub struct Withholding {
    #[garde(dive)]
    pub note: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"reason": "End of life"}))]
pub struct Retirement {
    /// Its holder keeps it, and owes nothing for it.
    #[garde(skip)]
    pub kept_by_holder: Option<bool>,

    #[garde(dive)]
    pub reason: Option<Note>,
}

/// One person's time with an asset.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Custody {
    /// The asset's version once it was assigned. It names this custody.
    pub version: i64,

    pub employee_id: Uuid,

    /// The day on which it began.
    pub assigned_on: NaiveDate,

    /// For custody that was recorded later, the earliest instant of that day at which it can have begun.
    pub assigned_at_utc: DateTime<Utc>,

    pub assigned_by: String,

    /// The day on which it ended. Null while they still hold it.
    pub ended_on: Option<NaiveDate>,

    pub ended_at_utc: Option<DateTime<Utc>>,
    pub ended_by: Option<String>,

    /// `Returned`, `Lost`, `Damaged` or `Kept`.
    #[schema(example = "Returned")]
    pub outcome: Option<String>,

    /// What was noted when it ended.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"custodyVersion": 2, "endedOn": "2026-03-31"}))]
pub struct CustodyCorrection {
    /// The `version` of the custody, in the asset's history.
    pub custody_version: i64,

    pub assigned_on: Option<Day>,

    /// For a custody that has ended.
    pub ended_on: Option<Day>,
}

/// An asset that they hold or have held, without what is about its other holders.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldAsset {
    pub id: Uuid,
    pub tag: String,
    pub name: String,
    pub category: String,

    /// They lost it, and it has been neither restored nor retired.
    pub answers_for_loss: bool,

    pub custody: Vec<Custody>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HoldingFilter {
    /// Without it the list is empty.
    pub employee_id: Option<Uuid>,
}
