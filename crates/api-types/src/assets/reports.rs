//! The reports of what is in stock, and of what leavers still owe.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::inventory::Asset;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StockReport {
    /// The 100 largest categories, largest first.
    pub items: Vec<CategoryStock>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CategoryStock {
    #[schema(example = "Laptop")]
    pub category: String,

    pub available: i64,
    pub assigned: i64,

    /// Unavailable, Damaged or Lost.
    pub out_of_use: i64,

    /// Pending requests.
    pub requested: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outstanding {
    pub employee_id: Uuid,
    pub employee_number: String,
    pub last_day: Option<NaiveDate>,

    /// What they hold, and what they lost.
    pub assets: Vec<Asset>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OutstandingFilter {
    /// Also those whose last day is still to come.
    pub upcoming: Option<bool>,
}
