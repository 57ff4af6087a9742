//! The `asset_requests` table.

use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};
use unit_of_work::{IdColumn, IdOf};
use utoipa::ToSchema;

use super::{
    asset::AssetId,
    holder::{self, EmployeeId},
};

pub type RequestId = IdOf<Model>;

pub const EMPLOYEE: IdColumn<Column, holder::Model> = IdColumn::new(Column::EmployeeId);

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    EnumIter,
    DeriveActiveEnum,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
#[schema(as = AssetRequestStatus)]
pub enum Status {
    #[default]
    Pending,
    Fulfilled,
    Rejected,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "asset_requests")]
#[serde(rename_all = "camelCase")]
#[schema(as = AssetRequest)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[schema(value_type = Uuid)]
    pub id: RequestId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    #[schema(value_type = Uuid)]
    pub employee_id: EmployeeId,
    pub category: String,
    pub note: Option<String>,
    pub status: Status,
    /// The asset that fulfilled it.
    #[schema(value_type = Option<Uuid>)]
    pub asset_id: Option<AssetId>,
    /// Why it was rejected.
    pub reason: Option<String>,
    #[serde(skip)]
    pub search_text: String,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
