//! The `plans` table.

use std::ops::Deref;

use api_types::employees::{self as api, EmployeePatch};
use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::{FromJsonQueryResult, FromQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use unit_of_work::{IdColumn, IdOf};

use crate::employees::model::{ApplicationId, Employee, EmployeeId, JobField};

pub type Plan = Model;
pub type PlanId = IdOf<Model>;

pub const EMPLOYEE: IdColumn<Column, Employee> = IdColumn::new(Column::EmployeeId);

/// [`api::Plan`] describes the public fields.
#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "plans")]
#[serde(into = "api::Plan")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: PlanId,
    pub tenant_id: i64,
    pub version: i64,
    pub employee_id: EmployeeId,
    pub employment: i32,
    pub action: Action,
    pub effective_on: NaiveDate,
    #[sea_orm(column_type = "JsonBinary")]
    pub changes: Option<StoredPatch>,
    pub status: PlanStatus,
    pub reason: Option<String>,
    pub application_id: Option<ApplicationId>,
    pub return_confirmed_at_utc: Option<DateTime<Utc>>,

    /// Whether a termination cancelled it, so that a reinstatement brings it back.
    pub cancelled_on_leaving: bool,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum Action {
    #[default]
    Update,
    StartLeave,
    EndLeave,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum PlanStatus {
    #[default]
    Planned,
    Applied,
    Cancelled,
    Failed,
}

/// A patch as a JSON column.
#[derive(Clone, Debug, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoredPatch(pub EmployeePatch);

impl Deref for StoredPatch {
    type Target = EmployeePatch;

    fn deref(&self) -> &EmployeePatch {
        &self.0
    }
}

/// A field of the job that something else has settled from a later day than a plan's. The plan
/// then corrects only the days between.
#[derive(FromQueryResult)]
pub struct Superseded {
    pub field: JobField,

    /// Its value on the plan's day.
    pub was: Option<String>,

    /// The later day.
    pub until: NaiveDate,
}

impl From<Model> for api::Plan {
    fn from(row: Model) -> Self {
        let Model {
            id,
            version,
            employee_id,
            employment,
            action,
            effective_on,
            changes,
            status,
            reason,
            application_id,
            return_confirmed_at_utc,
            created_at_utc,
            updated_at_utc,
            tenant_id: _,
            cancelled_on_leaving: _,
        } = row;

        Self {
            id: id.uuid(),
            version,
            employee_id: employee_id.uuid(),
            employment,
            action: action.into(),
            effective_on,
            changes: changes.map(|StoredPatch(changes)| changes),
            status: status.into(),
            reason,
            application_id: application_id.map(ApplicationId::uuid),
            return_confirmed_at_utc,
            created_at_utc,
            updated_at_utc,
        }
    }
}

impl From<Action> for api::PlanAction {
    fn from(action: Action) -> Self {
        match action {
            Action::Update => Self::Update,
            Action::StartLeave => Self::StartLeave,
            Action::EndLeave => Self::EndLeave,
        }
    }
}

impl From<api::PlanAction> for Action {
    fn from(action: api::PlanAction) -> Self {
        match action {
            api::PlanAction::Update => Self::Update,
            api::PlanAction::StartLeave => Self::StartLeave,
            api::PlanAction::EndLeave => Self::EndLeave,
        }
    }
}

impl From<PlanStatus> for api::PlanStatus {
    fn from(status: PlanStatus) -> Self {
        match status {
            PlanStatus::Planned => Self::Planned,
            PlanStatus::Applied => Self::Applied,
            PlanStatus::Cancelled => Self::Cancelled,
            PlanStatus::Failed => Self::Failed,
        }
    }
}

impl From<api::PlanStatus> for PlanStatus {
    fn from(status: api::PlanStatus) -> Self {
        match status {
            api::PlanStatus::Planned => Self::Planned,
            api::PlanStatus::Applied => Self::Applied,
            api::PlanStatus::Cancelled => Self::Cancelled,
            api::PlanStatus::Failed => Self::Failed,
        }
    }
}
