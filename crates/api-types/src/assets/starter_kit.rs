//! The starter kit: the categories of equipment that are requested for each joiner.

use chrono::{DateTime, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::values::Name;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StarterKit {
    pub id: Uuid,
    pub version: i64,

    /// A joiner gets one request for each of these that they do not hold.
    pub categories: Vec<String>,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"categories": ["Laptop", "Phone"]}))]
pub struct NewStarterKit {
    #[garde(length(max = 50), dive)]
    #[schema(max_items = 50)]
    pub categories: Vec<Name>,
}
