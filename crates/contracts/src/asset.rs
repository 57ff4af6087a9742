//! The asset service's events.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use shared_kernel::EventSpec;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{ASSET, EMPLOYEE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum LossCondition {
    Lost,
    Damaged,
}

/// Someone needs equipment, or a starter kit was ordered.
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

/// A lost asset was found, a damaged one mended, or a withheld one released.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetRestored {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
}

event!(AssetRestored: "assetId", "tag", "category");

/// An asset is gone for good. If someone held it, they keep it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssetRetired {
    pub asset_id: Uuid,
    pub tag: String,
    pub category: String,
}

event!(AssetRetired: "assetId", "tag", "category");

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

pub(crate) fn catalog() -> Vec<EventSpec> {
    vec![
        ASSET.publishes::<AssetRequested>(&[]),
        ASSET.publishes::<AssetRejected>(&[]),
        ASSET.publishes::<AssetAssigned>(&[]),
        ASSET.publishes::<AssetReturned>(&[]),
        ASSET.publishes::<AssetLostOrDamaged>(&[]),
        ASSET.publishes::<AssetWithheld>(&[]),
        ASSET.publishes::<AssetRestored>(&[]),
        ASSET.publishes::<AssetRetired>(&[]),
        ASSET.publishes::<EquipmentRecovered>(&[EMPLOYEE.service]),
        ASSET.publishes::<EquipmentOutstanding>(&[EMPLOYEE.service]),
    ]
}
