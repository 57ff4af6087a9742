//! The `starter_kits` table. A tenant has at most one row.

use api_types::assets as api;
use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::IdOf;

pub type StarterKit = Model;
pub type StarterKitId = IdOf<Model>;

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "starter_kits")]
#[serde(into = "api::StarterKit")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: StarterKitId,
    pub tenant_id: i64,
    pub version: i64,
    pub categories: Vec<String>,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl From<StarterKit> for api::StarterKit {
    fn from(kit: StarterKit) -> Self {
        Self {
            id: kit.id.uuid(),
            version: kit.version,
            categories: kit.categories,
            created_at_utc: kit.created_at_utc,
            updated_at_utc: kit.updated_at_utc,
        }
    }
}
