//! Reading a tenant's feed of events.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FeedQuery {
    /// The last page's `nextCursor`, or `latest` for the end. Without it, the feed starts at the oldest event that it keeps.
    pub after: Option<String>,

    #[param(minimum = 1, maximum = 500, default = 50)]
    pub limit: Option<u64>,

    /// Patterns of routing keys, comma-separated: `employee.*,asset.AssetAssigned`.
    #[serde(rename = "type")]
    pub types: Option<String>,

    /// Seconds for which an empty answer is held, in case an event comes.
    #[param(value_type = Option<u32>, maximum = 25)]
    pub wait: Option<String>,

    /// Also count the events from `after` to the end.
    pub total: Option<bool>,
}

/// The next events, in the order in which they came.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FeedPage {
    /// Envelopes, as /asyncapi.json describes them. Fewer than `limit` means that the end was reached.
    #[schema(value_type = Vec<Object>, example = json!([]))]
    pub items: Vec<Box<RawValue>>,

    /// Pass it as `after`, also when there were no items.
    #[schema(example = "42-9f3a61c07be4d258")]
    pub next_cursor: String,

    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub total: Option<i64>,

    /// For each pattern in `type` that looks mistyped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false, example = json!([]))]
    pub warnings: Vec<String>,
}
