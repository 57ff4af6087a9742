//! The hiring reports.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReportFilter {
    pub opening_id: Option<Uuid>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HiringReport {
    /// How many applications have each status.
    #[schema(example = json!({"Applied": 12, "Hired": 3}))]
    pub stages: BTreeMap<String, i64>,

    /// From the application to the hire, to a tenth of a day, among those that are Hired. Null if none is.
    #[schema(required)]
    pub median_days_to_hire: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Funnel {
    /// From Applied to Hired.
    pub items: Vec<FunnelStage>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FunnelStage {
    #[schema(example = "Offered")]
    pub stage: String,

    /// Those that came to it, or to a later one.
    pub reached: i64,
}
