//! The `applications` table.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::Money;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum, Serialize, Deserialize, ToSchema)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
#[schema(as = ApplicationStatus)]
pub enum Status {
    #[default]
    Applied,
    Screening,
    Interviewing,
    Offered,
    OfferAccepted,
    Hired,
    Rejected,
    Withdrawn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Interview {
    pub id: Uuid,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,
    /// Set once the interview is completed.
    pub recommendation: Option<String>,
    pub notes: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize, ToSchema)]
pub struct Interviews(pub Vec<Interview>);

#[derive(Clone, Debug, PartialEq, FromJsonQueryResult, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub start_date: NaiveDate,
    pub salary: Option<Money>,
    /// The last day on which it can be accepted.
    pub expires_on: Option<NaiveDate>,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "applications")]
#[serde(rename_all = "camelCase")]
#[schema(as = Application)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: Uuid,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub status: Status,
    #[sea_orm(column_type = "JsonBinary")]
    pub interviews: Interviews,
    #[sea_orm(column_type = "JsonBinary")]
    pub offer: Option<Offer>,
    /// Why it was rejected.
    pub reason: Option<String>,
    /// The employee that the hire led to, once the employee service has said.
    pub employee_id: Option<Uuid>,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
