//! What is kept of the asset service's events.

use chrono::{DateTime, Utc};
use contracts::asset::ListedAsset;
use sea_orm::FromQueryResult;

/// Who answers for one asset, as one event says.
pub struct CustodyUpdate {
    pub asset: ListedAsset,
    pub occurred_at: DateTime<Utc>,
}

/// The position of an `EquipmentRecovered` or an `EquipmentOutstanding` among the others about the
/// same person.
#[derive(Clone, Copy, FromQueryResult)]
pub struct ClearancePosition {
    pub version: i64,
    pub occurred_at_utc: DateTime<Utc>,
}
