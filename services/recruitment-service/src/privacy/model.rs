//! The `employee_erasures` table: how far the erasure of each erased employee's candidates has
//! come.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use shared_kernel::ProofStatus;

use crate::applications::model::EmployeeId;

pub type EmployeeErasure = Model;

/// How each consumer stands with the erasure, by its name.
#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct Consumers(pub BTreeMap<String, ProofStatus>);

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "employee_erasures")]
#[serde(into = "HistoryFields")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: EmployeeId,
    pub tenant_id: i64,
    pub version: i64,

    /// One of the candidates has a live application, and is erased when it ends.
    pub waits_for_application: bool,

    #[sea_orm(column_type = "JsonBinary")]
    pub consumers: Consumers,

    pub is_complete: bool,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

/// The fields whose changes the history records. No route answers with this row.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HistoryFields {
    id: EmployeeId,
    version: i64,
    waits_for_application: bool,
    consumers: Consumers,
    is_complete: bool,
    created_at_utc: DateTime<Utc>,
    updated_at_utc: DateTime<Utc>,
}

impl From<EmployeeErasure> for HistoryFields {
    fn from(erasure: EmployeeErasure) -> Self {
        Self {
            id: erasure.id,
            version: erasure.version,
            waits_for_application: erasure.waits_for_application,
            consumers: erasure.consumers,
            is_complete: erasure.is_complete,
            created_at_utc: erasure.created_at_utc,
            updated_at_utc: erasure.updated_at_utc,
        }
    }
}
