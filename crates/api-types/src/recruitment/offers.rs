//! The offer that an application leads to.

use chrono::NaiveDate;
use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::money::Money;
use crate::values::{Day, present};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub start_date: NaiveDate,
    pub salary: Option<Money>,

    /// The last day on which it can be accepted.
    pub expires_on: Option<NaiveDate>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({
    "startDate": "2030-04-01",
    "salary": {"amount": "72000.00", "currency": "EUR"}
}))]
pub struct NewOffer {
    pub start_date: Day,

    /// If absent, that of the offer which this one replaces. `null` removes it.
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub salary: Option<Option<Money>>,

    /// The last day on which it can be accepted.
    pub expires_on: Option<Day>,
}
