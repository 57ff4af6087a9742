//! The `applications` table.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use unit_of_work::{IdColumn, IdOf};
use utoipa::ToSchema;

use super::{
    candidate::{self, CandidateId},
    opening::{self, OpeningId},
};
use crate::domain::Money;

pub type ApplicationId = IdOf<Model>;
pub type InterviewId = IdOf<Interview>;
pub type EmployeeId = IdOf<Employee>;

pub const OPENING: IdColumn<Column, opening::Model> = IdColumn::new(Column::OpeningId);
pub const CANDIDATE: IdColumn<Column, candidate::Model> = IdColumn::new(Column::CandidateId);
pub const EMPLOYEE: IdColumn<Column, Employee> = IdColumn::new(Column::EmployeeId);

/// A record of the employee service.
pub enum Employee {}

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
    #[schema(value_type = Uuid)]
    pub id: InterviewId,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,
    /// Set once the interview is completed.
    pub recommendation: Option<String>,
    /// What was noted when it was completed or cancelled.
    pub notes: Option<String>,
    #[serde(default)]
    #[schema(required)]
    pub cancelled: bool,
}

#[derive(
    Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize, ToSchema,
)]
pub struct Interviews(pub Vec<Interview>);

#[derive(Clone, Debug, PartialEq, FromJsonQueryResult, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub start_date: NaiveDate,
    pub salary: Option<Money>,
    /// The last day on which it can be accepted.
    pub expires_on: Option<NaiveDate>,
}

/// What the recruiter said when hiring.
#[derive(
    Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "camelCase")]
pub struct HireTerms {
    /// The offer's, unless the hire gave another.
    pub start_date: Option<NaiveDate>,
    #[schema(value_type = Option<Uuid>)]
    pub manager_id: Option<EmployeeId>,
    pub new_employee: bool,
    pub defer_move: bool,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "applications")]
#[serde(rename_all = "camelCase")]
#[schema(as = Application)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[schema(value_type = Uuid)]
    pub id: ApplicationId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    #[schema(value_type = Uuid)]
    pub opening_id: OpeningId,
    #[schema(value_type = Uuid)]
    pub candidate_id: CandidateId,
    pub status: Status,
    #[sea_orm(column_type = "JsonBinary")]
    pub interviews: Interviews,
    #[sea_orm(column_type = "JsonBinary")]
    pub offer: Option<Offer>,
    #[sea_orm(column_type = "JsonBinary")]
    pub hire: Option<HireTerms>,
    /// When it was last hired. The employee service's answers name the hire by it.
    #[serde(skip)]
    pub hired_at_utc: Option<DateTime<Utc>>,
    /// The hire has changed nothing so far, and waits for HR's decision.
    pub awaits_hr: bool,
    /// HR decided that the hire does not happen.
    pub declined_by_hr: bool,
    /// Whether the employment that the hire led to ended before it began, or HR voided its record.
    pub never_started: bool,
    #[serde(skip)]
    pub is_seat_freed: bool,
    /// The earliest employment whose state has named this application.
    #[serde(skip)]
    pub first_employment: Option<i32>,
    /// Why it was rejected, or its hire rescinded.
    pub reason: Option<String>,
    /// The employee that the hire led to, once the employee service has said.
    #[schema(value_type = Option<Uuid>)]
    pub employee_id: Option<EmployeeId>,
    /// Whether its candidate was erased, and with them its notes, reasons and salary.
    pub erased: bool,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
