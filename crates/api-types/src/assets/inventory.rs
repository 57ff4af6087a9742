//! Assets: registering, finding and editing them.

use std::{collections::BTreeMap, fmt};

use chrono::{DateTime, NaiveDate, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{
    custom_fields::CustomFieldsPatch,
    values::{Day, Name, present},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum AssetStatus {
    Available,
    Assigned,
    Lost,
    Damaged,
    Retired,
    Unavailable,
}

impl AssetStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Available => "Available",
            Self::Assigned => "Assigned",
            Self::Lost => "Lost",
            Self::Damaged => "Damaged",
            Self::Retired => "Retired",
            Self::Unavailable => "Unavailable",
        }
    }
}

impl fmt::Display for AssetStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Asset {
    pub id: Uuid,
    pub version: i64,
    pub tag: String,
    pub name: String,
    pub category: String,
    pub serial: Option<String>,
    pub purchase_date: Option<NaiveDate>,

    /// Where it is.
    pub location: Option<String>,

    #[schema(example = json!({"Warranty": "2029-03"}))]
    pub custom_fields: BTreeMap<String, String>,

    pub status: AssetStatus,
    pub holder_id: Option<Uuid>,

    /// When it must be back: the day agreed, or its holder's last day if that is earlier.
    pub due_on: Option<NaiveDate>,

    /// Who held it when it was lost. They are not cleared until it is restored or retired.
    pub lost_by_id: Option<Uuid>,

    /// Whether the record should never have existed. It is then in no list or report, and cannot be changed.
    pub voided: bool,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"tag": "LT-0042", "name": "14-inch laptop", "category": "Laptop"}))]
pub struct NewAsset {
    #[garde(dive)]
    pub tag: Name,

    #[garde(dive)]
    pub name: Name,

    #[garde(dive)]
    pub category: Name,

    #[garde(dive)]
    pub serial: Option<Name>,

    pub purchase_date: Option<Day>,

    #[garde(dive)]
    pub location: Option<Name>,

    #[garde(dive)]
    pub custom_fields: Option<CustomFieldsPatch>,
}

/// The fields to change. `null` clears one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"serial": "C02XK1"}))]
pub struct AssetPatch {
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub tag: Option<Name>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub name: Option<Name>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub category: Option<Name>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub serial: Option<Option<Name>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purchase_date: Option<Option<Day>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub location: Option<Option<Name>>,

    /// The day agreed with its holder. Their last day counts instead, if that is earlier.
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_on: Option<Option<Day>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub custom_fields: Option<Option<CustomFieldsPatch>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AssetFilter {
    /// The whole tag, in any letter case.
    pub tag: Option<String>,

    /// The whole serial number, in any letter case.
    pub serial: Option<String>,

    pub status: Option<AssetStatus>,
    pub category: Option<String>,
    pub holder_id: Option<Uuid>,

    /// Whether its due date has passed.
    pub overdue: Option<bool>,

    /// Words that must all be in the tag, name, category, serial number or location, or in its holder's name or number.
    pub q: Option<String>,
}

// The values of a new asset or request that may show it to be a duplicate.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DuplicateQuery {
    pub serial: Option<String>,
    pub category: Option<String>,
}
