//! An employee's row, and the answer that it becomes.

use api_types::employees as api;
use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use unit_of_work::{CustomFields, IdColumn, IdOf};

use super::{ids::ApplicationId, status::Status};

pub type EmployeeId = IdOf<Model>;

pub const ID: IdColumn<Column, Model> = IdColumn::new(Column::Id);
pub const MANAGER: IdColumn<Column, Model> = IdColumn::new(Column::ManagerId);

/// One person, with their latest employment. [`api::Employee`] describes the public fields.
///
/// The row is serialised as that answer, so the history records changes to those fields only.
#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "employees")]
#[serde(into = "api::Employee")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: EmployeeId,
    pub tenant_id: i64,
    pub version: i64,
    pub employee_number: String,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: Option<String>,
    pub personal_email: Option<String>,
    pub job_title: Option<String>,
    pub department: Option<String>,
    pub manager_id: Option<EmployeeId>,
    pub status: Status,
    pub employed: bool,
    pub on_leave: bool,
    pub start_date: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    pub fixed_term: bool,
    pub successor_id: Option<EmployeeId>,
    pub never_started: bool,
    pub equipment_cleared: bool,
    pub employment: i32,
    pub reinstatements: i32,
    pub application_id: Option<ApplicationId>,
    pub kit_due: bool,
    pub erased: bool,
    pub voided: bool,
    #[sea_orm(column_type = "JsonBinary")]
    pub custom_fields: CustomFields,

    /// The end of the latest earlier employment that began.
    pub previous_last_day: Option<NaiveDate>,

    /// The day on which they began, if that was before their stored start date.
    pub began_early_on: Option<NaiveDate>,

    /// Whether a leaver is on leave, or was when they left.
    pub leave_to_resume: bool,

    /// When a termination of theirs was last entered or brought forward.
    pub termination_decided_at_utc: Option<DateTime<Utc>>,

    /// For a leaver: when the termination took effect.
    pub terminated_at_utc: Option<DateTime<Utc>>,

    #[sea_orm(column_type = "JsonBinary")]
    pub handovers: Handovers,

    /// The time of their newest hire. An older hire that arrives after it must not undo it.
    pub last_hired_at_utc: Option<DateTime<Utc>>,

    // `refresh_keys` derives these five from the fields above, for searches and unique indexes.
    pub number_key: String,
    pub email_key: Option<String>,
    pub personal_email_key: Option<String>,
    pub name_key: String,
    pub search_text: String,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

/// An employee's handovers since HR last chose their manager, oldest first.
#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct Handovers(pub Vec<Handover>);

/// One change of manager that was made because someone left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Handover {
    pub leaver_id: EmployeeId,

    /// The leaver's employment that ended.
    pub employment: i32,

    /// The manager until then. It is the leaver, except for a successor who rose from further
    /// below.
    pub manager_id: Option<EmployeeId>,
}

impl From<Model> for api::Employee {
    fn from(row: Model) -> Self {
        // Every column is named, so that a new one must be made public or private here.
        let Model {
            id,
            version,
            employee_number,
            first_name,
            last_name,
            email,
            personal_email,
            job_title,
            department,
            manager_id,
            status,
            employed,
            on_leave,
            start_date,
            last_day,
            fixed_term,
            successor_id,
            never_started,
            equipment_cleared,
            employment,
            reinstatements,
            application_id,
            kit_due,
            erased,
            voided,
            custom_fields,
            created_at_utc,
            updated_at_utc,
            tenant_id: _,
            previous_last_day: _,
            began_early_on: _,
            leave_to_resume: _,
            termination_decided_at_utc: _,
            terminated_at_utc: _,
            handovers: _,
            last_hired_at_utc: _,
            number_key: _,
            email_key: _,
            personal_email_key: _,
            name_key: _,
            search_text: _,
        } = row;

        Self {
            id: id.uuid(),
            version,
            employee_number,
            first_name,
            last_name,
            email,
            personal_email,
            job_title,
            department,
            manager_id: manager_id.map(EmployeeId::uuid),
            status: status.into(),
            employed,
            on_leave,
            start_date,
            last_day,
            fixed_term,
            successor_id: successor_id.map(EmployeeId::uuid),
            never_started,
            equipment_cleared,
            employment,
            reinstatements,
            application_id: application_id.map(ApplicationId::uuid),
            kit_due,
            erased,
            voided,
            custom_fields: (!custom_fields.is_hidden()).then(|| custom_fields.into_texts()),
            created_at_utc,
            updated_at_utc,
        }
    }
}
