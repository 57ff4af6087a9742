//! The `assets` table.

use api_types::assets as api;
use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::{CustomFields, IdColumn, IdOf};

use crate::holders::model::{EmployeeId, Holder};

pub type Asset = Model;
pub type AssetId = IdOf<Model>;

pub const HOLDER: IdColumn<Column, Holder> = IdColumn::new(Column::HolderId);
pub const LOST_BY: IdColumn<Column, Holder> = IdColumn::new(Column::LostById);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum AssetStatus {
    #[default]
    Available,
    Assigned,
    Lost,
    Damaged,
    Retired,
    Unavailable,
}

/// [`api::Asset`] describes the fields that users see.
#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "assets")]
#[serde(into = "api::Asset")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AssetId,
    pub tenant_id: i64,
    pub version: i64,
    pub tag: String,
    pub name: String,
    pub category: String,
    pub serial: Option<String>,
    pub purchase_date: Option<NaiveDate>,
    pub location: Option<String>,

    #[sea_orm(column_type = "JsonBinary")]
    pub custom_fields: CustomFields,

    pub status: AssetStatus,
    pub holder_id: Option<EmployeeId>,
    pub due_on: Option<NaiveDate>,

    /// The day agreed with the holder. It is kept apart from `due_on`, so that it counts again when
    /// their termination is taken back.
    pub agreed_due_on: Option<NaiveDate>,

    pub lost_by_id: Option<EmployeeId>,
    pub voided: bool,

    // `refresh_keys` fills these three.
    pub tag_key: String,
    pub category_key: String,
    pub search_text: String,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl From<Asset> for api::Asset {
    fn from(asset: Asset) -> Self {
        Self {
            id: asset.id.uuid(),
            version: asset.version,
            tag: asset.tag,
            name: asset.name,
            category: asset.category,
            serial: asset.serial,
            purchase_date: asset.purchase_date,
            location: asset.location,
            custom_fields: asset.custom_fields.into_texts(),
            status: asset.status.into(),
            holder_id: asset.holder_id.map(EmployeeId::uuid),
            due_on: asset.due_on,
            lost_by_id: asset.lost_by_id.map(EmployeeId::uuid),
            voided: asset.voided,
            created_at_utc: asset.created_at_utc,
            updated_at_utc: asset.updated_at_utc,
        }
    }
}

impl From<AssetStatus> for api::AssetStatus {
    fn from(status: AssetStatus) -> Self {
        match status {
            AssetStatus::Available => Self::Available,
            AssetStatus::Assigned => Self::Assigned,
            AssetStatus::Lost => Self::Lost,
            AssetStatus::Damaged => Self::Damaged,
            AssetStatus::Retired => Self::Retired,
            AssetStatus::Unavailable => Self::Unavailable,
        }
    }
}

impl From<api::AssetStatus> for AssetStatus {
    fn from(status: api::AssetStatus) -> Self {
        match status {
            api::AssetStatus::Available => Self::Available,
            api::AssetStatus::Assigned => Self::Assigned,
            api::AssetStatus::Lost => Self::Lost,
            api::AssetStatus::Damaged => Self::Damaged,
            api::AssetStatus::Retired => Self::Retired,
            api::AssetStatus::Unavailable => Self::Unavailable,
        }
    }
}
