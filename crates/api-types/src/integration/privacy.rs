//! All that the integration service holds on one person.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::common::Trail;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FeedData {
    /// The feed's events that name them, oldest first.
    #[schema(value_type = Vec<Object>, example = json!([]))]
    pub feed: Vec<Value>,

    #[serde(flatten)]
    pub trail: Trail,
}
