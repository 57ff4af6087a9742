//! The asset service's events.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use shared_kernel::EventSpec;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::producer::{ASSET, EMPLOYEE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum LossCondition {
    Lost,
    Damaged,
}

/// Someone needs equipment, a starter kit was ordered, or a request is Pending again.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetRequested {
    pub request_id: Uuid,
    pub employee_id: Uuid,
    pub category: String,
}

event!(AssetRequested: "requestId", "employeeId", "category");

/// A request was turned down, or its employee has left.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetRejected {
    pub request_id: Uuid,
    pub employee_id: Uuid,
    pub category: String,
}

event!(AssetRejected: "requestId", "employeeId", "category");

/// An asset was handed out.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetAssigned {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
    pub employee_id: Uuid,

    /// The request that this fulfils.
    pub request_id: Option<Uuid>,

    pub due_on: Option<NaiveDate>,
}

event!(AssetAssigned: "assetId", "tag", "category", "employeeId");

/// An asset came back.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetReturned {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
    pub employee_id: Uuid,

    /// Set where it came back before the day on which that was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub returned_on: Option<NaiveDate>,

    /// The check-out was a mistake, and they never held it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mistake: bool,
}

event!(AssetReturned: "assetId", "tag", "category", "employeeId");

/// An asset is out of use.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetLostOrDamaged {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
    #[schema(inline)]
    pub condition: LossCondition,

    /// Who held it.
    pub employee_id: Option<Uuid>,
}

event!(AssetLostOrDamaged: "assetId", "tag", "category");

/// An asset cannot be handed out for now: it is in repair, being set up, or installed somewhere.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetWithheld {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
}

event!(AssetWithheld: "assetId", "tag", "category");

/// A lost asset was found, a damaged one mended, a withheld one released, or a retired one put back in stock.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetRestored {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
}

event!(AssetRestored: "assetId", "tag", "category");

/// An asset is no longer part of the stock. If someone held it, they keep it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetRetired {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
}

event!(AssetRetired: "assetId", "tag", "category");

/// An asset's record should never have existed, and its tag is free. It was retired first.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetVoided {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
}

event!(AssetVoided: "assetId", "tag", "category");

/// Who answers for some assets now, for a consumer that has not heard their events: after an upgrade or a rewind.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CustodyListed {
    /// These people answer only for what is listed here, or in another such event of the same instant.
    pub employee_ids: Vec<Uuid>,

    #[schema(inline)]
    pub assets: Vec<ListedAsset>,
}

event!(CustodyListed);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedAsset {
    pub asset_id: Uuid,

    /// This replaces what the asset's events up to this version said.
    pub version: i64,

    /// Who holds it, or answers for its loss.
    pub employee_id: Option<Uuid>,
}

/// A leaver holds nothing any more, and nothing that they lost is unaccounted for.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EquipmentRecovered {
    pub employee_id: Uuid,

    /// The employment that this clears, and no other.
    pub employment: i32,

    /// That of the employee's state, where it is not 0. It tells apart the leavings of one employment.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub reinstatements: i32,
}

event!(EquipmentRecovered: "employeeId");

/// A leaver answers for equipment after all: a file says so, or the asset database has lost its return.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EquipmentOutstanding {
    pub employee_id: Uuid,

    /// The employment that is not cleared.
    pub employment: i32,

    /// That of the employee's state, where it is not 0. It tells apart the leavings of one employment.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub reinstatements: i32,
}

event!(EquipmentOutstanding: "employeeId");

fn is_zero(count: &i32) -> bool {
    *count == 0
}

/// The employee service follows custody, so that it voids nobody who holds something.
pub(crate) fn catalog() -> Vec<EventSpec> {
    vec![
        ASSET.publishes::<AssetRequested>(&[]),
        ASSET.publishes::<AssetRejected>(&[]),
        ASSET.publishes::<AssetAssigned>(&[EMPLOYEE.service]),
        ASSET.publishes::<AssetReturned>(&[EMPLOYEE.service]),
        ASSET.publishes::<AssetLostOrDamaged>(&[EMPLOYEE.service]),
        ASSET.publishes::<AssetWithheld>(&[]),
        ASSET.publishes::<AssetRestored>(&[EMPLOYEE.service]),
        ASSET.publishes::<AssetRetired>(&[EMPLOYEE.service]),
        ASSET.publishes::<AssetVoided>(&[]),
        ASSET.publishes::<CustodyListed>(&[EMPLOYEE.service]),
        ASSET.publishes::<EquipmentRecovered>(&[EMPLOYEE.service]),
        ASSET.publishes::<EquipmentOutstanding>(&[EMPLOYEE.service]),
    ]
}
