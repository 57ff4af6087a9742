//! The `holders` table.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::{IdColumn, IdOf};

pub type Holder = Model;

/// A holder has the id that the employee service gave them.
pub type EmployeeId = IdOf<Model>;

pub const ID: IdColumn<Column, Model> = IdColumn::new(Column::Id);

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "holders")]
#[serde(into = "HistoryFields")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: EmployeeId,
    pub tenant_id: i64,
    pub version: i64,

    /// The `aggregateVersion` of the newest employee event seen.
    pub employee_version: i64,

    /// The number of their present employment. Each rehire begins the next.
    pub employment: i32,

    /// How often a termination of theirs was taken back.
    pub reinstatements: i32,

    pub is_terminated: bool,

    /// Set while a termination is scheduled or done.
    pub last_day: Option<NaiveDate>,

    /// The last employment whose kit was ordered.
    pub kit_employment: i32,

    /// The last employment for which `EquipmentRecovered` was raised.
    pub recovered_employment: i32,

    // A search or an import finds them by these keys.
    pub number_key: String,
    pub email_key: Option<String>,
    pub name_key: String,

    pub employee_number: String,

    /// Once it is set, no later state fills the record again.
    pub erased: bool,

    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

/// The fields whose changes a holder's history records. No route answers with a holder.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HistoryFields {
    id: EmployeeId,
    version: i64,
    employee_version: i64,
    employment: i32,
    reinstatements: i32,
    is_terminated: bool,
    last_day: Option<NaiveDate>,
    kit_employment: i32,
    recovered_employment: i32,
    employee_number: String,
    erased: bool,
    created_at_utc: DateTime<Utc>,
    updated_at_utc: DateTime<Utc>,
}

impl From<Holder> for HistoryFields {
    fn from(holder: Holder) -> Self {
        Self {
            id: holder.id,
            version: holder.version,
            employee_version: holder.employee_version,
            employment: holder.employment,
            reinstatements: holder.reinstatements,
            is_terminated: holder.is_terminated,
            last_day: holder.last_day,
            kit_employment: holder.kit_employment,
            recovered_employment: holder.recovered_employment,
            employee_number: holder.employee_number,
            erased: holder.erased,
            created_at_utc: holder.created_at_utc,
            updated_at_utc: holder.updated_at_utc,
        }
    }
}
