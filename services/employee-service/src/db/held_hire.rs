//! The `held_hires` table.

use chrono::{DateTime, Utc};
use contracts::recruitment::CandidateHired;
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use unit_of_work::{IdColumn, IdOf};
use utoipa::ToSchema;

use super::employee::{self, ApplicationId, EmployeeId};

pub type HeldHireId = IdOf<Model>;

pub const EMPLOYEE: IdColumn<Column, employee::Model> = IdColumn::new(Column::EmployeeId);

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, EnumIter, DeriveActiveEnum, Serialize, Deserialize, ToSchema,
)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum HoldReason {
    /// The employee has a last day.
    TerminationScheduled,
    /// The employee left after the candidate had applied.
    TerminatedAfterApplying,
    /// The candidate has the employee's email, and only one of their two names.
    NameDiffers,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, EnumIter, DeriveActiveEnum, Serialize, Deserialize, ToSchema,
)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
#[schema(as = HeldHireStatus)]
pub enum Status {
    Held,
    Confirmed,
    Separated,
    Declined,
    /// Recruitment took it back before HR had decided.
    Rescinded,
}

#[derive(Clone, Debug, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct StoredHire(pub CandidateHired);

#[derive(Clone, Debug, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "held_hires")]
#[serde(rename_all = "camelCase")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: HeldHireId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    pub application_id: ApplicationId,
    pub employee_id: EmployeeId,
    pub reason: HoldReason,
    pub status: Status,
    pub hired_at_utc: DateTime<Utc>,
    /// It names the candidate, so it stays out of the history, and is dropped once the hire is
    /// settled.
    #[sea_orm(column_type = "JsonBinary")]
    #[serde(skip)]
    pub hire: Option<StoredHire>,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
