//! Encrypts the secrets, and masks the URLs, that a database holds from before it had a key.
//!
//! It runs at every start. Each write is conditional on what was read, so replicas may run it at
//! once, or stop halfway.

use sea_orm::{ConnectionTrait, FromQueryResult};
use serde_json::Value;
use unit_of_work::{Key, Result, answer_context};
use uuid::Uuid;

use super::{across_tenants, run_across_tenants};
use crate::domain::{Webhook, WebhookId, masked};

pub async fn convert(db: &impl ConnectionTrait, key: &Key) -> Result<()> {
    convert_endpoints(db, key).await?;
    convert_history(db).await?;
    convert_answers(db, key).await
}

async fn convert_endpoints(db: &impl ConnectionTrait, key: &Key) -> Result<()> {
    #[derive(FromQueryResult)]
    struct Plain {
        id: WebhookId,
        url: String,
        secret: String,
        previous_secret: Option<String>,
    }
    let read = "SELECT id, url, secret, previous_secret FROM webhooks WHERE secret IS NOT NULL";
    let write =
        "UPDATE webhooks SET url = $2, encrypted_url = $3, encrypted_secret = $4, encrypted_previous_secret = $5,
                                     secret = NULL, previous_secret = NULL
                 WHERE id = $1 AND secret IS NOT NULL";
    for Plain {
        id,
        url,
        secret,
        previous_secret,
    } in across_tenants(db, read, []).await?
    {
        let mut webhook = Webhook {
            id,
            ..Webhook::default()
        };
        webhook.set_url(&url, key)?;
        let secret = webhook.encrypt_secret(&secret, key)?;
        let previous = previous_secret
            .map(|previous| webhook.encrypt_secret(&previous, key))
            .transpose()?;
        let values = [
            id.into(),
            webhook.url.into(),
            webhook.encrypted_url.into(),
            secret.into(),
            previous.into(),
        ];
        run_across_tenants(db, write, values).await?;
    }
    Ok(())
}

/// Tells whether that changed it.
fn mask(url: &mut Value) -> bool {
    let Value::String(url) = url else {
        return false;
    };
    let before = std::mem::replace(url, masked(url));
    before != *url
}

async fn convert_history(db: &impl ConnectionTrait) -> Result<()> {
    #[derive(FromQueryResult)]
    struct Entry {
        aggregate_id: Uuid,
        version: i64,
        changes: Value,
    }
    let read =
        "SELECT aggregate_id, version, changes FROM history WHERE changes -> 'url' IS NOT NULL";
    let write =
        "UPDATE history SET changes = $3::text::json WHERE aggregate_id = $1 AND version = $2";
    for Entry {
        aggregate_id,
        version,
        mut changes,
    } in across_tenants(db, read, []).await?
    {
        if ["from", "to"]
            .map(|side| mask(&mut changes["url"][side]))
            .contains(&true)
        {
            run_across_tenants(
                db,
                write,
                [
                    aggregate_id.into(),
                    version.into(),
                    changes.to_string().into(),
                ],
            )
            .await?;
        }
    }
    Ok(())
}

async fn convert_answers(db: &impl ConnectionTrait, key: &Key) -> Result<()> {
    #[derive(FromQueryResult)]
    struct Answer {
        tenant_id: i64,
        user_id: String,
        idempotency_key: String,
        body: String,
    }
    // Only an answer that shows an endpoint has a version.
    let read = "SELECT tenant_id, user_id, key AS idempotency_key, body FROM idempotency_keys WHERE version IS NOT NULL";
    let write = "UPDATE idempotency_keys SET body = $5,
                     encrypted_body = (SELECT $6::bytea FROM webhooks WHERE id = ($4::json ->> 'id')::uuid)
                 WHERE tenant_id = $1 AND user_id = $2 AND key = $3 AND body = $4";
    for Answer {
        tenant_id,
        user_id,
        idempotency_key,
        body,
    } in across_tenants(db, read, []).await?
    {
        let mut answer: serde_json::Map<String, Value> = serde_json::from_str(&body)?;
        let had_a_token = answer.get_mut("url").is_some_and(mask);
        let whole = serde_json::to_vec(&answer)?;
        let context = answer_context(tenant_id, &user_id, &idempotency_key);
        let encrypted = answer
            .remove("secret")
            .map(|_| key.encrypt(&context, &whole))
            .transpose()?;
        if had_a_token || encrypted.is_some() {
            let plain = serde_json::to_string(&answer)?;
            let values = [
                tenant_id.into(),
                user_id.into(),
                idempotency_key.into(),
                body.into(),
                plain.into(),
                encrypted.into(),
            ];
            run_across_tenants(db, write, values).await?;
        }
    }
    Ok(())
}
