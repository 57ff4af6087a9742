//! The `holders` table.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::{IdColumn, IdOf};

/// A holder has the id that the employee service gave them.
pub type EmployeeId = IdOf<Model>;

pub const ID: IdColumn<Column, Model> = IdColumn::new(Column::Id);

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "holders")]
#[serde(rename_all = "camelCase")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: EmployeeId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    /// The `aggregateVersion` of the newest employee event seen.
    pub employee_version: i64,
    pub employment: i32,
    pub reinstatements: i32,
    pub is_terminated: bool,
    /// Set while a termination is scheduled or done.
    pub last_day: Option<NaiveDate>,
    /// The last employment whose kit was ordered.
    pub kit_employment: i32,
    /// The last employment for which `EquipmentRecovered` was raised.
    pub recovered_employment: i32,
    #[serde(skip)]
    pub number_key: String,
    #[serde(skip)]
    pub email_key: Option<String>,
    #[serde(skip)]
    pub name_key: String,
    pub employee_number: String,
    /// It stays so: no later state fills the record again.
    pub erased: bool,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
