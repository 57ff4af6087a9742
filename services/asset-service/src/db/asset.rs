//! The `assets` table.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};
use unit_of_work::{CustomFields, IdColumn, IdOf};
use utoipa::ToSchema;

use super::holder::{self, EmployeeId};

pub type AssetId = IdOf<Model>;

pub const HOLDER: IdColumn<Column, holder::Model> = IdColumn::new(Column::HolderId);
pub const LOST_BY: IdColumn<Column, holder::Model> = IdColumn::new(Column::LostById);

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
#[schema(as = AssetStatus)]
pub enum Status {
    #[default]
    Available,
    Assigned,
    Lost,
    Damaged,
    Retired,
    Unavailable,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "assets")]
#[serde(rename_all = "camelCase")]
#[schema(as = Asset)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[schema(value_type = Uuid)]
    pub id: AssetId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    pub tag: String,
    pub name: String,
    pub category: String,
    pub serial: Option<String>,
    pub purchase_date: Option<NaiveDate>,
    /// Where it is.
    pub location: Option<String>,
    #[sea_orm(column_type = "JsonBinary")]
    #[schema(value_type = std::collections::BTreeMap<String, String>, example = json!({"Warranty": "2029-03"}))]
    pub custom_fields: CustomFields,
    pub status: Status,
    #[schema(value_type = Option<Uuid>)]
    pub holder_id: Option<EmployeeId>,
    /// When it must be back: the day agreed, or its holder's last day if that is earlier.
    pub due_on: Option<NaiveDate>,
    #[serde(skip)]
    pub agreed_due_on: Option<NaiveDate>,
    /// Who held it when it was lost. They are not cleared until it is restored or retired.
    #[schema(value_type = Option<Uuid>)]
    pub lost_by_id: Option<EmployeeId>,
    /// Whether the record should never have existed. It is then in no list or report, and cannot be changed.
    pub voided: bool,
    #[serde(skip)]
    pub tag_key: String,
    #[serde(skip)]
    pub category_key: String,
    #[serde(skip)]
    pub search_text: String,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
