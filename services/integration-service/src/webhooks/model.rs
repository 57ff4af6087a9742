//! The `webhooks` table.

use api_types::integration as api;
use chrono::{DateTime, Utc};
use sea_orm::entity::prelude::*;
use serde::Serialize;
use unit_of_work::IdOf;

pub type Webhook = Model;
pub type WebhookId = IdOf<Model>;

/// [`api::PausedReason`] describes these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum PausedReason {
    Requested,
    Gone,
    Rewind,
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "webhooks")]
#[serde(into = "HistoryFields")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: WebhookId,
    pub tenant_id: i64,
    pub version: i64,

    /// With its tokens masked.
    pub url: String,

    /// The whole URL.
    pub encrypted_url: Vec<u8>,

    pub event_types: Vec<String>,

    /// `event_types` as patterns for SQL's `LIKE`.
    pub key_patterns: Vec<String>,

    pub description: Option<String>,
    pub paused_reason: Option<PausedReason>,
    pub encrypted_secret: Vec<u8>,
    pub encrypted_previous_secret: Option<Vec<u8>>,
    pub secret_rotated_at_utc: Option<DateTime<Utc>>,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

/// The fields whose changes the history records, so no secret may be among them. An answer is an
/// [`api::Webhook`], which also tells how the deliveries are going.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HistoryFields {
    id: WebhookId,
    version: i64,
    url: String,
    event_types: Vec<String>,
    description: Option<String>,
    paused_reason: Option<api::PausedReason>,
    secret_rotated_at_utc: Option<DateTime<Utc>>,
    created_at_utc: DateTime<Utc>,
    updated_at_utc: DateTime<Utc>,
}

impl From<Webhook> for HistoryFields {
    fn from(webhook: Webhook) -> Self {
        Self {
            id: webhook.id,
            version: webhook.version,
            url: webhook.url,
            event_types: webhook.event_types,
            description: webhook.description,
            paused_reason: webhook.paused_reason.map(Into::into),
            secret_rotated_at_utc: webhook.secret_rotated_at_utc,
            created_at_utc: webhook.created_at_utc,
            updated_at_utc: webhook.updated_at_utc,
        }
    }
}

impl From<PausedReason> for api::PausedReason {
    fn from(reason: PausedReason) -> Self {
        match reason {
            PausedReason::Requested => Self::Requested,
            PausedReason::Gone => Self::Gone,
            PausedReason::Rewind => Self::Rewind,
        }
    }
}
