//! The `candidates` table.

use api_types::recruitment as api;
use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::IdOf;

pub type Candidate = Model;
pub type CandidateId = IdOf<Model>;

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "candidates")]
#[serde(into = "api::Candidate")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: CandidateId,
    pub tenant_id: i64,
    pub version: i64,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: String,
    pub phone: Option<String>,
    pub erased: bool,

    // `refresh_keys` fills these two.
    pub email_key: String,
    pub search_text: String,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl From<Candidate> for api::Candidate {
    fn from(candidate: Candidate) -> Self {
        Self {
            id: candidate.id.uuid(),
            version: candidate.version,
            first_name: candidate.first_name,
            last_name: candidate.last_name,
            email: candidate.email,
            phone: candidate.phone,
            erased: candidate.erased,
            created_at_utc: candidate.created_at_utc,
            updated_at_utc: candidate.updated_at_utc,
        }
    }
}
