//! Answers about the past: a person's employments, and the headcount by month.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::values::Day;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Employment {
    pub employment: i32,
    pub start_date: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    pub never_started: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HeadcountReport {
    pub items: Vec<HeadcountMonth>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HeadcountMonth {
    /// The month's last day.
    pub date: NaiveDate,

    /// Who was employed that day.
    pub headcount: i64,

    /// Employments that began in the month.
    pub joiners: i64,

    /// Employments whose last day is in the month.
    pub leavers: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HeadcountFilter {
    /// A day of the first month. If absent, the report has twelve months.
    #[param(value_type = Option<String>, format = Date)]
    pub from: Option<Day>,

    /// A day of the last month; today if absent, unless `from` is later.
    #[param(value_type = Option<String>, format = Date)]
    pub to: Option<Day>,

    /// Only those who were in it at each month's end. In any letter case.
    pub department: Option<String>,
}
