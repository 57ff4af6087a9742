//! The `employments` table: what this service has heard of the people whom it hired.

use chrono::NaiveDate;
use sea_orm::FromQueryResult;

/// The newest state that was heard of one of an employee's employments.
#[derive(Clone, Copy, FromQueryResult)]
pub struct Employment {
    /// Its number. The first is 1, and each rehire begins the next.
    pub employment: i32,

    /// The employee's version in that state.
    pub version: i64,

    pub start_date: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    pub has_ended: bool,
    pub never_started: bool,
}
