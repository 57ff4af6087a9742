//! The `plans` table.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};
use unit_of_work::{IdColumn, IdOf};
use utoipa::ToSchema;

use super::employee::{self, ApplicationId, EmployeeId};
use crate::domain::Details;

pub type PlanId = IdOf<Model>;

pub const EMPLOYEE: IdColumn<Column, employee::Model> = IdColumn::new(Column::EmployeeId);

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
#[schema(as = PlanAction)]
pub enum Action {
    #[default]
    Update,
    StartLeave,
    EndLeave,
}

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
#[schema(as = PlanStatus)]
pub enum Status {
    #[default]
    Planned,
    Applied,
    Cancelled,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "plans")]
#[serde(rename_all = "camelCase")]
#[schema(as = Plan)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[schema(value_type = Uuid)]
    pub id: PlanId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    #[schema(value_type = Uuid)]
    pub employee_id: EmployeeId,
    /// The employment that it is for.
    pub employment: i32,
    pub action: Action,
    pub effective_on: NaiveDate,
    #[sea_orm(column_type = "JsonBinary")]
    pub changes: Option<Details>,
    pub status: Status,
    /// Why it failed, was cancelled, or left a hire's manager out.
    pub reason: Option<String>,
    /// The hire whose job it begins.
    #[schema(value_type = Option<Uuid>)]
    pub application_id: Option<ApplicationId>,
    /// Set where HR confirmed a hire that starts some days after the person's last day. The plan then rehires them.
    pub return_confirmed_at_utc: Option<DateTime<Utc>>,
    /// Whether a termination cancelled it, so that a reinstatement brings it back.
    #[serde(skip)]
    pub cancelled_on_leaving: bool,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
