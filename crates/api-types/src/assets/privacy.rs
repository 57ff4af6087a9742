//! All that the asset service holds on one person.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{custody::HeldAsset, requests::AssetRequest};
use crate::common::Trail;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HolderData {
    pub employee: KnownEmployee,
    pub requests: Vec<AssetRequest>,
    pub assets: Vec<HeldAsset>,

    /// Each time that they stopped answering for an asset, with what was noted.
    pub releases: Vec<Release>,

    #[serde(flatten)]
    pub trail: Trail,
}

/// What this service has heard of an employee. It keeps their name and email in lower case.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnownEmployee {
    pub id: Uuid,
    pub employee_number: String,
    pub name: String,
    pub email: Option<String>,
    pub last_day: Option<NaiveDate>,
    pub erased: bool,
}

/// An entry of an asset's history at which someone stopped holding it, or answering for its loss.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub asset_id: Uuid,

    #[schema(example = "AssetReturned")]
    pub action: String,

    pub at_utc: DateTime<Utc>,
    pub note: Option<String>,
}
