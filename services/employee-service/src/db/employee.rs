//! The `employees` table.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};
use unit_of_work::{CustomFields, IdColumn, IdOf};
use utoipa::ToSchema;

use crate::domain::Handovers;

pub type EmployeeId = IdOf<Model>;
pub type ApplicationId = IdOf<Application>;

pub const ID: IdColumn<Column, Model> = IdColumn::new(Column::Id);
pub const MANAGER: IdColumn<Column, Model> = IdColumn::new(Column::ManagerId);

/// A record of the recruitment service.
pub enum Application {}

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
#[schema(as = EmployeeStatus)]
pub enum Status {
    Onboarding,
    #[default]
    Active,
    OnLeave,
    Offboarding,
    Terminated,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize, ToSchema)]
#[sea_orm(table_name = "employees")]
#[serde(rename_all = "camelCase")]
#[schema(as = Employee)]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[schema(value_type = Uuid)]
    pub id: EmployeeId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    #[schema(example = "E000042")]
    pub employee_number: String,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: Option<String>,
    /// Null for any role but `hr` and `privacy`.
    pub personal_email: Option<String>,
    pub job_title: Option<String>,
    pub department: Option<String>,
    #[schema(value_type = Option<Uuid>)]
    pub manager_id: Option<EmployeeId>,
    pub status: Status,
    /// True from the first day to the last: while Active, OnLeave or Offboarding.
    pub employed: bool,
    /// Also true during a leave while Offboarding.
    pub on_leave: bool,
    pub start_date: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    /// Whether the last day is the end of a fixed term.
    pub fixed_term: bool,
    /// Who takes over their reports when they leave.
    #[schema(value_type = Option<Uuid>)]
    pub successor_id: Option<EmployeeId>,
    pub never_started: bool,
    /// Whether the asset service has everything back from this leaver.
    pub equipment_cleared: bool,
    /// Starts at 1, and rises with each rehire.
    pub employment: i32,
    /// How often a termination of theirs was undone after it had taken effect.
    pub reinstatements: i32,
    /// The application of the last hire.
    #[schema(value_type = Option<Uuid>)]
    pub application_id: Option<ApplicationId>,
    /// Whether this employment is owed a starter kit.
    pub kit_due: bool,
    /// Whether their personal data was erased. The record cannot be changed then.
    pub erased: bool,
    /// Whether the record should never have existed. It is then in no list or report, and cannot be changed.
    pub voided: bool,
    /// Only `hr` is shown them.
    #[sea_orm(column_type = "JsonBinary")]
    #[serde(skip_serializing_if = "CustomFields::is_hidden")]
    #[schema(value_type = std::collections::BTreeMap<String, String>, required = false, example = json!({"Cost centre": "4711"}))]
    pub custom_fields: CustomFields,
    /// The end of the latest earlier employment that began.
    #[serde(skip)]
    pub previous_last_day: Option<NaiveDate>,
    /// Set where a stored start date is later than the activation.
    #[serde(skip)]
    pub began_early_on: Option<NaiveDate>,
    /// Whether a leaver is on leave, or was when they left.
    #[serde(skip)]
    pub leave_to_resume: bool,
    /// When a termination of theirs was last entered or moved.
    #[serde(skip)]
    pub termination_decided_at_utc: Option<DateTime<Utc>>,
    /// For a leaver: when the termination took effect.
    #[serde(skip)]
    pub terminated_at_utc: Option<DateTime<Utc>>,
    #[sea_orm(column_type = "JsonBinary")]
    #[serde(skip)]
    pub handovers: Handovers,
    /// A hire that arrives after a newer one must not undo it.
    #[serde(skip)]
    pub last_hired_at_utc: Option<DateTime<Utc>>,
    #[serde(skip)]
    pub number_key: String,
    #[serde(skip)]
    pub email_key: Option<String>,
    #[serde(skip)]
    pub personal_email_key: Option<String>,
    #[serde(skip)]
    pub name_key: String,
    #[serde(skip)]
    pub search_text: String,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
