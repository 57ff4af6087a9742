//! The asset service's answers.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::Deserialize;
use uuid::Uuid;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asset {
    pub id: Uuid,
    pub version: i64,
    pub tag: String,
    pub name: String,
    pub category: String,
    pub status: String,
    pub serial: Option<String>,
    pub location: Option<String>,
    pub purchase_date: Option<NaiveDate>,
    pub holder_id: Option<Uuid>,
    pub lost_by_id: Option<Uuid>,
    pub due_on: Option<NaiveDate>,
    pub voided: bool,
    pub custom_fields: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AssetRequest {
    pub id: Uuid,
    pub version: i64,
    pub employee_id: Uuid,
    pub category: String,
    pub status: String,
    pub asset_id: Option<Uuid>,
    pub note: Option<String>,
    pub reason: Option<String>,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Custody {
    pub version: i64,
    pub employee_id: Uuid,
    pub assigned_on: NaiveDate,
    pub assigned_at_utc: DateTime<Utc>,
    pub assigned_by: String,
    pub ended_on: Option<NaiveDate>,
    pub ended_at_utc: Option<DateTime<Utc>>,
    pub ended_by: Option<String>,
    pub outcome: Option<String>,
    pub note: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeldAsset {
    pub id: Uuid,
    pub tag: String,
    pub name: String,
    pub answers_for_loss: bool,
    pub custody: Vec<Custody>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outstanding {
    pub employee_id: Uuid,
    pub employee_number: String,
    pub last_day: Option<NaiveDate>,
    pub assets: Vec<Asset>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CategoryStock {
    pub category: String,
    pub available: u64,
    pub assigned: u64,
    pub out_of_use: u64,
    pub requested: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StarterKit {
    pub version: i64,
    pub categories: Vec<String>,
}
