//! The `openings` table.

use api_types::recruitment as api;
use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::IdOf;

pub type Opening = Model;
pub type OpeningId = IdOf<Model>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum, Serialize)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
#[serde(into = "api::OpeningStatus")]
pub enum OpeningStatus {
    #[default]
    Draft,
    Open,
    OnHold,
    Filled,
    Cancelled,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "openings")]
#[serde(into = "api::Opening")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: OpeningId,
    pub tenant_id: i64,
    pub version: i64,
    pub title: String,
    pub department: Option<String>,

    /// The number of seats.
    pub headcount: i32,

    /// The seats that are taken.
    pub hired: i32,

    pub status: OpeningStatus,
    pub search_text: String,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl From<Opening> for api::Opening {
    fn from(opening: Opening) -> Self {
        Self {
            id: opening.id.uuid(),
            version: opening.version,
            title: opening.title,
            department: opening.department,
            headcount: opening.headcount,
            hired: opening.hired,
            status: opening.status.into(),
            created_at_utc: opening.created_at_utc,
            updated_at_utc: opening.updated_at_utc,
        }
    }
}

impl From<OpeningStatus> for api::OpeningStatus {
    fn from(status: OpeningStatus) -> Self {
        match status {
            OpeningStatus::Draft => Self::Draft,
            OpeningStatus::Open => Self::Open,
            OpeningStatus::OnHold => Self::OnHold,
            OpeningStatus::Filled => Self::Filled,
            OpeningStatus::Cancelled => Self::Cancelled,
        }
    }
}

impl From<api::OpeningStatus> for OpeningStatus {
    fn from(status: api::OpeningStatus) -> Self {
        match status {
            api::OpeningStatus::Draft => Self::Draft,
            api::OpeningStatus::Open => Self::Open,
            api::OpeningStatus::OnHold => Self::OnHold,
            api::OpeningStatus::Filled => Self::Filled,
            api::OpeningStatus::Cancelled => Self::Cancelled,
        }
    }
}
