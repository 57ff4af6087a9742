//! The `openings` table.

use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};
use unit_of_work::IdOf;
use utoipa::ToSchema;

pub type OpeningId = IdOf<Model>;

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
#[schema(as = OpeningStatus)]
pub enum Status {
    #[default]
    Draft,
    Open,
    OnHold,
    Filled,
    Cancelled,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "openings")]
#[serde(rename_all = "camelCase")]
#[schema(as = Opening)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[schema(value_type = Uuid)]
    pub id: OpeningId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    pub title: String,
    pub department: Option<String>,
    pub headcount: i32,
    /// The seats that are taken.
    pub hired: i32,
    pub status: Status,
    #[serde(skip)]
    pub search_text: String,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
