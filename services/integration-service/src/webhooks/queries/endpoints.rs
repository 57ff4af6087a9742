//! Locking and saving endpoints, and showing them with the state of their deliveries.

use api_types::integration::{self as api, WebhookStanding, WebhookStatus};
use chrono::{DateTime, Utc};
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Tracked, Unit, tenant_sql};

use crate::{
    confirmation::queries::request_checks,
    feed::rules::Pattern,
    webhooks::model::{Entity, PausedReason, Webhook, WebhookId},
};

/// Keeps all the tenant's senders from starting a round until the unit ends.
pub async fn lock_all_endpoints(unit: &Unit) -> Result<()> {
    unit.lock_all::<Webhook>(unit.rows(Entity)).await?;
    Ok(())
}

/// Locks an endpoint, unless that would mean waiting or it is gone, and tells whether it did.
pub async fn lock_without_waiting(unit: &Unit, id: WebhookId) -> Result<bool> {
    let sql = tenant_sql!(
        "SELECT
         FROM webhooks
         WHERE tenant_id = $1 AND id = $2
         FOR NO KEY UPDATE SKIP LOCKED"
    );
    Ok(unit.run(sql, [id.into()]).await? > 0)
}

/// Saves a user's change, which a restore must not undo unnoticed.
pub async fn save_user_change(unit: &Unit, webhook: &mut Tracked<Webhook>) -> Result<()> {
    if webhook.is_changed() {
        request_checks(unit).await?;
    }
    unit.save(webhook).await
}

/// [`WebhookStanding`] describes most of these.
#[derive(Default, FromQueryResult)]
struct StandingRow {
    backlog: i64,
    last_error: Option<String>,
    last_error_at_utc: Option<DateTime<Utc>>,
    failing_since_utc: Option<DateTime<Utc>>,
    last_delivered_at_utc: Option<DateTime<Utc>>,
    expired: i64,

    /// Whether a rewind that nobody has acknowledged holds the endpoint back.
    is_held: bool,
}

/// An endpoint as its users see it.
pub async fn view_of(scope: &impl TenantScope, webhook: &Webhook) -> Result<api::Webhook> {
    let sql = tenant_sql!(
        "SELECT *
         FROM webhook_standings
         WHERE tenant_id = $1 AND id = $2"
    );
    let mut rows: Vec<StandingRow> = scope.query(sql, [webhook.id.into()]).await?;
    // The endpoint may just have been deleted.
    let row = rows.pop().unwrap_or_default();

    let paused_reason = match webhook.paused_reason {
        None if row.is_held => Some(PausedReason::Rewind),
        stored => stored,
    };
    let status = match paused_reason {
        Some(_) => WebhookStatus::Paused,
        None => WebhookStatus::Active,
    };

    Ok(api::Webhook {
        id: webhook.id.uuid(),
        version: webhook.version,
        url: webhook.url.clone(),
        event_types: webhook.event_types.clone(),
        description: webhook.description.clone(),
        status,
        paused_reason: paused_reason.map(Into::into),
        standing: WebhookStanding {
            backlog: row.backlog,
            last_error: row.last_error,
            last_error_at_utc: row.last_error_at_utc,
            failing_since_utc: row.failing_since_utc,
            last_delivered_at_utc: row.last_delivered_at_utc,
            expired: row.expired,
        },
        warnings: Pattern::warnings(&webhook.event_types),
        secret_rotated_at_utc: webhook.secret_rotated_at_utc,
        created_at_utc: webhook.created_at_utc,
        updated_at_utc: webhook.updated_at_utc,
    })
}
