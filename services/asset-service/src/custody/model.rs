//! Custodies, as they are read from the `history` table.

use api_types::assets as api;
use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::FromQueryResult;

use crate::{holders::model::EmployeeId, inventory::model::AssetId};

/// The history entries at which one custody began and ended.
#[derive(FromQueryResult)]
pub struct CustodyEntries {
    pub asset_id: AssetId,
    pub employee_id: EmployeeId,

    pub began_version: i64,
    pub began_at: DateTime<Utc>,
    /// Set if it began on another day than it was recorded.
    pub began_on: Option<NaiveDate>,
    pub began_by: String,

    pub ended_version: Option<i64>,
    pub ended_at: Option<DateTime<Utc>>,
    /// Set if it ended on another day than it was recorded.
    pub ended_on: Option<NaiveDate>,
    pub ended_by: Option<String>,

    /// `Returned`, `Lost`, `Damaged` or `Kept`.
    pub outcome: Option<String>,
    pub note: Option<String>,
}

impl CustodyEntries {
    /// `date_at` gives an instant's date in the service's time zone.
    pub fn period(&self, date_at: impl Fn(DateTime<Utc>) -> NaiveDate) -> Period {
        Period {
            employee_id: self.employee_id,
            began_on: self.began_on.unwrap_or(date_at(self.began_at)),
            ended_on: self.ended_on.or(self.ended_at.map(&date_at)),
        }
    }

    pub fn ended_with_return(&self) -> bool {
        self.outcome.as_deref() == Some("Returned")
    }
}

/// The days of one custody.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub employee_id: EmployeeId,
    pub began_on: NaiveDate,

    /// Absent while they still hold the asset.
    pub ended_on: Option<NaiveDate>,
}

/// A history entry at which someone stopped holding an asset, or answering for its loss.
#[derive(FromQueryResult)]
pub struct Release {
    pub asset_id: AssetId,
    pub action: String,
    pub at_utc: DateTime<Utc>,
    pub note: Option<String>,
}

impl From<Release> for api::Release {
    fn from(release: Release) -> Self {
        Self {
            asset_id: release.asset_id.uuid(),
            action: release.action,
            at_utc: release.at_utc,
            note: release.note,
        }
    }
}
