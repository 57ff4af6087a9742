//! Openings: jobs with a number of seats.

use std::fmt;

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{
    id_list::IdList,
    values::{Name, present},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum OpeningStatus {
    Draft,
    Open,
    OnHold,
    Filled,
    Cancelled,
}

impl OpeningStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Draft => "Draft",
            Self::Open => "Open",
            Self::OnHold => "OnHold",
            Self::Filled => "Filled",
            Self::Cancelled => "Cancelled",
        }
    }
}

impl fmt::Display for OpeningStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Opening {
    pub id: Uuid,
    pub version: i64,
    pub title: String,
    pub department: Option<String>,
    pub headcount: i32,

    /// The seats that are taken.
    pub hired: i32,

    pub status: OpeningStatus,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"title": "Engineer", "department": "Platform", "headcount": 1}))]
pub struct NewOpening {
    #[garde(dive)]
    pub title: Name,

    #[garde(dive)]
    pub department: Option<Name>,

    /// 1 if absent.
    #[garde(range(min = 1, max = 100_000))]
    #[schema(minimum = 1, maximum = 100_000)]
    pub headcount: Option<i32>,
}

/// The fields to change. `null` clears one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"headcount": 2}))]
pub struct OpeningPatch {
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub title: Option<Name>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub department: Option<Option<Name>>,

    /// Lowering it to the seats already taken fills the opening, and raising it opens a Filled one.
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(range(min = 1, max = 100_000))]
    #[schema(nullable = false, minimum = 1, maximum = 100_000)]
    pub headcount: Option<i32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OpeningFilter {
    /// Only these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    pub ids: Option<IdList>,

    pub status: Option<OpeningStatus>,

    /// Words that must all be in the title or the department.
    pub q: Option<String>,
}
