//! Encrypts the secrets, and masks the URLs, that a database holds from before it had a key.
//!
//! They are in three places: the endpoints, their history, and the answers that are stored under
//! idempotency keys. This runs at every start. Each write can safely be repeated, so replicas may
//! run it at once, or stop halfway.

use sea_orm::{ConnectionTrait, FromQueryResult};
use serde_json::{Map, Value};
use unit_of_work::{Key, Result, answer_context};
use uuid::Uuid;

use crate::{
    queries::{execute_all_tenants, query_all_tenants},
    webhooks::{
        model::{Webhook, WebhookId},
        rules::masked_url::masked,
    },
};

pub async fn encrypt_stored_secrets(db: &impl ConnectionTrait, key: &Key) -> Result<()> {
    convert_endpoints(db, key).await?;
    convert_history(db).await?;
    convert_answers(db, key).await
}

#[derive(FromQueryResult)]
struct PlainEndpoint {
    id: WebhookId,
    url: String,
    secret: String,
    previous_secret: Option<String>,
}

async fn convert_endpoints(db: &impl ConnectionTrait, key: &Key) -> Result<()> {
    let select = "SELECT id, url, secret, previous_secret
                  FROM webhooks
                  WHERE secret IS NOT NULL";
    let update = "UPDATE webhooks
                  SET url = $2,
                      encrypted_url = $3,
                      encrypted_secret = $4,
                      encrypted_previous_secret = $5,
                      secret = NULL,
                      previous_secret = NULL
                  WHERE id = $1 AND secret IS NOT NULL";

    let endpoints: Vec<PlainEndpoint> = query_all_tenants(db, select, []).await?;
    for plain in endpoints {
        let mut webhook = Webhook {
            id: plain.id,
            ..Webhook::default()
        };
        webhook.set_url(&plain.url, key)?;
        webhook.encrypted_secret = webhook.encrypt_secret(&plain.secret, key)?;
        if let Some(previous) = &plain.previous_secret {
            webhook.encrypted_previous_secret = Some(webhook.encrypt_secret(previous, key)?);
        }

        let values = [
            webhook.id.into(),
            webhook.url.into(),
            webhook.encrypted_url.into(),
            webhook.encrypted_secret.into(),
            webhook.encrypted_previous_secret.into(),
        ];
        execute_all_tenants(db, update, values).await?;
    }
    Ok(())
}

#[derive(FromQueryResult)]
struct HistoryRow {
    aggregate_id: Uuid,
    version: i64,
    changes: Value,
}

async fn convert_history(db: &impl ConnectionTrait) -> Result<()> {
    let select = "SELECT aggregate_id, version, changes
                  FROM history
                  WHERE changes -> 'url' IS NOT NULL";
    let update = "UPDATE history
                  SET changes = $3::text::json
                  WHERE aggregate_id = $1 AND version = $2";

    let rows: Vec<HistoryRow> = query_all_tenants(db, select, []).await?;
    for mut row in rows {
        let is_old_url_changed = mask(&mut row.changes["url"]["from"]);
        let is_new_url_changed = mask(&mut row.changes["url"]["to"]);
        if is_old_url_changed || is_new_url_changed {
            let values = [
                row.aggregate_id.into(),
                row.version.into(),
                row.changes.to_string().into(),
            ];
            execute_all_tenants(db, update, values).await?;
        }
    }
    Ok(())
}

#[derive(FromQueryResult)]
struct StoredAnswer {
    tenant_id: i64,
    user_id: String,
    idempotency_key: String,
    body: String,
}

async fn convert_answers(db: &impl ConnectionTrait, key: &Key) -> Result<()> {
    // Only an answer that shows an endpoint has a version.
    let select = "SELECT tenant_id, user_id, key AS idempotency_key, body
                  FROM idempotency_keys
                  WHERE version IS NOT NULL";
    // The secret of an endpoint that was deleted is not kept even encrypted.
    let update = "UPDATE idempotency_keys
                  SET body = $5,
                      encrypted_body = (
                          SELECT $6::bytea
                          FROM webhooks
                          WHERE id = ($4::json ->> 'id')::uuid
                      )
                  WHERE tenant_id = $1 AND user_id = $2 AND key = $3 AND body = $4";

    let answers: Vec<StoredAnswer> = query_all_tenants(db, select, []).await?;
    for stored in answers {
        let mut fields: Map<String, Value> = serde_json::from_str(&stored.body)?;
        let mut is_changed = false;
        if let Some(url) = fields.get_mut("url") {
            is_changed = mask(url);
        }

        let mut encrypted_body = None;
        if fields.contains_key("secret") {
            let context =
                answer_context(stored.tenant_id, &stored.user_id, &stored.idempotency_key);
            encrypted_body = Some(key.encrypt(&context, &serde_json::to_vec(&fields)?)?);
            fields.remove("secret");
            is_changed = true;
        }

        if is_changed {
            let values = [
                stored.tenant_id.into(),
                stored.user_id.into(),
                stored.idempotency_key.into(),
                stored.body.into(),
                serde_json::to_string(&fields)?.into(),
                encrypted_body.into(),
            ];
            execute_all_tenants(db, update, values).await?;
        }
    }
    Ok(())
}

/// Masks a URL in place, and tells whether that changed it.
fn mask(value: &mut Value) -> bool {
    let Value::String(url) = value else {
        return false;
    };

    let masked_url = masked(url);
    let is_changed = masked_url != *url;
    *url = masked_url;
    is_changed
}
