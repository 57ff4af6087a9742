//! The `starter_kits` table.

use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::IdOf;
use utoipa::ToSchema;

pub type StarterKitId = IdOf<Model>;

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "starter_kits")]
#[serde(rename_all = "camelCase")]
#[schema(as = StarterKit)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[schema(value_type = Uuid)]
    pub id: StarterKitId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    /// A joiner gets one request for each of these that they do not hold.
    pub categories: Vec<String>,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
