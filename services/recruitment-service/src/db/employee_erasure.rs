//! The `employee_erasures` table.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use shared_kernel::ProofStatus;

use super::application::EmployeeId;

#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct Consumers(pub BTreeMap<String, ProofStatus>);

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "employee_erasures")]
#[serde(rename_all = "camelCase")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: EmployeeId,
    #[serde(skip)]
    pub tenant_id: i64,
    pub version: i64,
    pub waits_for_application: bool,
    /// How each stands with the erasure of the employee's candidates.
    #[sea_orm(column_type = "JsonBinary")]
    pub consumers: Consumers,
    pub is_complete: bool,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
