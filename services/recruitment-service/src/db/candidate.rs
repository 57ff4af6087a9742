//! The `candidates` table.

use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::IdOf;
use utoipa::ToSchema;

pub type CandidateId = IdOf<Model>;

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "candidates")]
#[serde(rename_all = "camelCase")]
#[schema(as = Candidate)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[schema(value_type = Uuid)]
    pub id: CandidateId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: String,
    pub phone: Option<String>,
    /// Whether their personal data was erased. The record cannot be changed then.
    pub erased: bool,
    #[serde(skip)]
    pub email_key: String,
    #[serde(skip)]
    pub search_text: String,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
