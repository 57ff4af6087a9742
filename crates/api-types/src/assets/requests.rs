//! Requests for equipment.

use std::fmt;

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{
    id_list::IdList,
    values::{Name, Note},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum AssetRequestStatus {
    Pending,
    Fulfilled,
    Rejected,
}

impl AssetRequestStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Fulfilled => "Fulfilled",
            Self::Rejected => "Rejected",
        }
    }
}

impl fmt::Display for AssetRequestStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetRequest {
    pub id: Uuid,
    pub version: i64,
    pub employee_id: Uuid,
    pub category: String,
    pub note: Option<String>,
    pub status: AssetRequestStatus,

    /// The asset that fulfilled it.
    pub asset_id: Option<Uuid>,

    /// Why it was rejected.
    pub reason: Option<String>,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({
    "employeeId": "019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70",
    "category": "Laptop",
    "note": "For the lab"
}))]
pub struct NewAssetRequest {
    #[garde(skip)]
    pub employee_id: Uuid,

    #[garde(dive)]
    pub category: Name,

    #[garde(dive)]
    pub note: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "None in stock"}))]
pub struct Rejection {
    #[garde(dive)]
    pub reason: Option<Note>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AssetRequestFilter {
    pub status: Option<AssetRequestStatus>,
    pub employee_id: Option<Uuid>,

    /// Those of any of these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    pub employee_ids: Option<IdList>,

    /// Words that must all be in the category or the note.
    pub q: Option<String>,
}
