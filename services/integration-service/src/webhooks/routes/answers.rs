//! The answers that show an endpoint, and the secret that two of them show once.

use api_types::integration::WebhookWithSecret;
use base64::{Engine, prelude::BASE64_STANDARD};
use service_host::{Answer, Success};
use unit_of_work::{Error, Result, TenantScope};

use crate::webhooks::{model::Webhook, queries::endpoints::view_of};

const SECRET_BYTES: usize = 32;

pub async fn answer(scope: &impl TenantScope, webhook: &Webhook) -> Answer {
    Success::showing(webhook, &view_of(scope, webhook).await?)
}

/// Marks the answer as secret, so that it is stored encrypted under an idempotency key.
pub async fn answer_with_secret(
    scope: &impl TenantScope,
    webhook: &Webhook,
    secret: String,
) -> Answer {
    let body = WebhookWithSecret {
        webhook: view_of(scope, webhook).await?,
        secret,
    };
    Success::showing(webhook, &body)?.or_without_secret(&body.webhook)
}

/// A random secret, in the form that Standard Webhooks specifies.
pub fn new_secret() -> Result<String> {
    let mut bytes = [0; SECRET_BYTES];
    getrandom::fill(&mut bytes).map_err(|error| Error::Internal(error.to_string().into()))?;
    Ok(format!("whsec_{}", BASE64_STANDARD.encode(bytes)))
}
