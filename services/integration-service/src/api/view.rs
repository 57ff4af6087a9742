//! An endpoint as its users see it, and its secret, which they see once.

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, Utc};
use serde::Serialize;
use service_host::{Answer, Success};
use unit_of_work::{Error, Result, TenantScope};
use utoipa::ToSchema;

use crate::{
    db::standing::{self, Standing},
    domain::{Pattern, PausedReason, Webhook, WebhookId},
};

#[derive(Serialize, ToSchema)]
enum WebhookStatus {
    Active,
    Paused,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Webhook)]
pub struct View {
    #[schema(value_type = Uuid)]
    id: WebhookId,
    version: i64,
    /// Whatever could be a token is shown as `***`.
    url: String,
    #[schema(value_type = Vec<Pattern>)]
    event_types: Vec<String>,
    description: Option<String>,
    status: WebhookStatus,
    paused_reason: Option<PausedReason>,
    #[serde(flatten)]
    standing: Standing,
    /// For each of `eventTypes` that looks mistyped.
    #[schema(example = json!([]))]
    warnings: Vec<String>,
    secret_rotated_at_utc: Option<DateTime<Utc>>,
    created_at_utc: DateTime<Utc>,
    updated_at_utc: DateTime<Utc>,
}

impl View {
    pub async fn of(scope: &impl TenantScope, webhook: &Webhook) -> Result<Self> {
        let standing = standing::of(scope, webhook.id).await?;
        let paused_reason = webhook
            .paused_reason
            .or(standing.is_held.then_some(PausedReason::Rewind));
        Ok(Self {
            id: webhook.id,
            version: webhook.version,
            url: webhook.url.clone(),
            event_types: webhook.event_types.clone(),
            description: webhook.description.clone(),
            status: if paused_reason.is_some() {
                WebhookStatus::Paused
            } else {
                WebhookStatus::Active
            },
            paused_reason,
            standing,
            warnings: Pattern::warnings(&webhook.event_types),
            secret_rotated_at_utc: webhook.secret_rotated_at_utc,
            created_at_utc: webhook.created_at_utc,
            updated_at_utc: webhook.updated_at_utc,
        })
    }

    pub async fn answer(scope: &impl TenantScope, webhook: &Webhook) -> Answer {
        Success::showing(webhook, &Self::of(scope, webhook).await?)
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = WebhookWithSecret)]
pub struct WithSecret {
    #[serde(flatten)]
    webhook: View,
    /// Give it to a Standard Webhooks library. No other answer has it.
    #[schema(example = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=")]
    secret: String,
}

impl WithSecret {
    pub async fn answer(scope: &impl TenantScope, webhook: &Webhook, secret: String) -> Answer {
        let whole = Self {
            webhook: View::of(scope, webhook).await?,
            secret,
        };
        Success::showing(webhook, &whole)?.or_without_secret(&whole.webhook)
    }
}

pub fn new_secret() -> Result<String> {
    let mut key = [0; 32];
    getrandom::fill(&mut key).map_err(|error| Error::Internal(error.to_string().into()))?;
    Ok(format!("whsec_{}", BASE64_STANDARD.encode(key)))
}
