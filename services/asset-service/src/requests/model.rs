//! The `asset_requests` table.

use api_types::assets as api;
use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::{IdColumn, IdOf};

use crate::{
    holders::model::{EmployeeId, Holder},
    inventory::model::AssetId,
};

pub type AssetRequest = Model;
pub type RequestId = IdOf<Model>;

pub const EMPLOYEE: IdColumn<Column, Holder> = IdColumn::new(Column::EmployeeId);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum RequestStatus {
    #[default]
    Pending,
    Fulfilled,
    Rejected,
}

/// [`api::AssetRequest`] describes the fields that users see.
#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "asset_requests")]
#[serde(into = "api::AssetRequest")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: RequestId,
    pub tenant_id: i64,
    pub version: i64,
    pub employee_id: EmployeeId,
    pub category: String,
    pub note: Option<String>,
    pub status: RequestStatus,
    pub asset_id: Option<AssetId>,
    pub reason: Option<String>,
    pub search_text: String,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl From<AssetRequest> for api::AssetRequest {
    fn from(request: AssetRequest) -> Self {
        Self {
            id: request.id.uuid(),
            version: request.version,
            employee_id: request.employee_id.uuid(),
            category: request.category,
            note: request.note,
            status: request.status.into(),
            asset_id: request.asset_id.map(AssetId::uuid),
            reason: request.reason,
            created_at_utc: request.created_at_utc,
            updated_at_utc: request.updated_at_utc,
        }
    }
}

impl From<RequestStatus> for api::AssetRequestStatus {
    fn from(status: RequestStatus) -> Self {
        match status {
            RequestStatus::Pending => Self::Pending,
            RequestStatus::Fulfilled => Self::Fulfilled,
            RequestStatus::Rejected => Self::Rejected,
        }
    }
}

impl From<api::AssetRequestStatus> for RequestStatus {
    fn from(status: api::AssetRequestStatus) -> Self {
        match status {
            api::AssetRequestStatus::Pending => Self::Pending,
            api::AssetRequestStatus::Fulfilled => Self::Fulfilled,
            api::AssetRequestStatus::Rejected => Self::Rejected,
        }
    }
}
