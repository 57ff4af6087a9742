//! A held hire's row, the answer that it becomes, and the part of it that the history records.

use api_types::employees as api;
use chrono::{DateTime, Utc};
use contracts::recruitment::CandidateHired;
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use unit_of_work::{IdColumn, IdOf};

use crate::employees::model::{ApplicationId, Employee, EmployeeId};

pub type HeldHireId = IdOf<Model>;

pub const EMPLOYEE: IdColumn<Column, Employee> = IdColumn::new(Column::EmployeeId);

/// [`api::HeldHire`] describes the public fields.
#[derive(Clone, Debug, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "held_hires")]
#[serde(into = "HistoryFields")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: HeldHireId,
    pub tenant_id: i64,
    pub version: i64,
    pub application_id: ApplicationId,
    pub employee_id: EmployeeId,
    pub reason: HoldReason,
    pub status: HeldHireStatus,
    pub hired_at_utc: DateTime<Utc>,

    /// It names the candidate, so it stays out of the history, and is dropped once the hire is
    /// settled.
    #[sea_orm(column_type = "JsonBinary")]
    pub hire: Option<StoredHire>,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum HoldReason {
    TerminationScheduled,
    TerminatedAfterApplying,
    NameDiffers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum HeldHireStatus {
    Held,
    Confirmed,
    Separated,
    Declined,
    Rescinded,
}

/// The event as a JSON column.
#[derive(Clone, Debug, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct StoredHire(pub CandidateHired);

/// The fields whose changes the history records. The answer cannot serve for that, as it does for
/// other rows, since it names the candidate.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HistoryFields {
    application_id: ApplicationId,
    employee_id: EmployeeId,
    reason: api::HoldReason,
    status: api::HeldHireStatus,
    hired_at_utc: DateTime<Utc>,
}

impl From<Model> for HistoryFields {
    fn from(row: Model) -> Self {
        Self {
            application_id: row.application_id,
            employee_id: row.employee_id,
            reason: row.reason.into(),
            status: row.status.into(),
            hired_at_utc: row.hired_at_utc,
        }
    }
}

impl From<Model> for api::HeldHire {
    fn from(row: Model) -> Self {
        let job = row.hire.map(|StoredHire(event)| api::HeldJob {
            first_name: event.first_name,
            last_name: event.last_name,
            email: event.email,
            job_title: event.job_title,
            department: event.department,
            start_date: event.start_date,
        });

        Self {
            application_id: row.application_id.uuid(),
            version: row.version,
            employee_id: row.employee_id.uuid(),
            reason: row.reason.into(),
            status: row.status.into(),
            hired_at_utc: row.hired_at_utc,
            hire: job,
        }
    }
}

impl From<HoldReason> for api::HoldReason {
    fn from(reason: HoldReason) -> Self {
        match reason {
            HoldReason::TerminationScheduled => Self::TerminationScheduled,
            HoldReason::TerminatedAfterApplying => Self::TerminatedAfterApplying,
            HoldReason::NameDiffers => Self::NameDiffers,
        }
    }
}

impl From<HeldHireStatus> for api::HeldHireStatus {
    fn from(status: HeldHireStatus) -> Self {
        match status {
            HeldHireStatus::Held => Self::Held,
            HeldHireStatus::Confirmed => Self::Confirmed,
            HeldHireStatus::Separated => Self::Separated,
            HeldHireStatus::Declined => Self::Declined,
            HeldHireStatus::Rescinded => Self::Rescinded,
        }
    }
}
