//! How the endpoints fare.

use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, FromQueryResult};
use serde::Serialize;
use unit_of_work::{Result, TenantScope, tenant_sql};
use utoipa::ToSchema;

use super::{across_tenants, only, webhook::WebhookId};

#[derive(Default, FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = WebhookStanding)]
pub struct Standing {
    /// Events that it is still owed.
    backlog: i64,
    /// The last thing that went wrong. It stays after that has passed; `failingSinceUtc` tells whether it has.
    #[schema(required, example = "it answered 503 Service Unavailable")]
    last_error: Option<String>,
    last_error_at_utc: Option<DateTime<Utc>>,
    /// When the oldest delivery that is still being retried first failed.
    failing_since_utc: Option<DateTime<Utc>>,
    last_delivered_at_utc: Option<DateTime<Utc>>,
    /// Events that `FEED_RETENTION` took before they were delivered.
    expired: i64,
    #[serde(skip)]
    pub is_held: bool,
}

pub async fn of(scope: &impl TenantScope, id: WebhookId) -> Result<Standing> {
    let sql = tenant_sql!("SELECT * FROM webhook_standings WHERE tenant_id = $1 AND id = $2");
    // It may just have been deleted.
    Ok(scope
        .query(sql, [id.into()])
        .await?
        .pop()
        .unwrap_or_default())
}

#[derive(FromQueryResult)]
pub struct Totals {
    pub active: f64,
    pub paused: f64,
    pub backlog: f64,
    pub failing: f64,
    pub unattended: f64,
    pub longest_failure_seconds: f64,
}

pub async fn totals(db: &impl ConnectionTrait) -> Result<Totals> {
    let sql = "SELECT count(*) FILTER (WHERE is_active)::float8 AS active, count(*) FILTER (WHERE NOT is_active)::float8 AS paused,
                      coalesce(sum(backlog), 0)::float8 AS backlog, count(since)::float8 AS failing,
                      count(*) FILTER (WHERE is_active AND needs_a_sender_at < now() - interval '1 minute')::float8 AS unattended,
                      coalesce(extract(epoch FROM now() - min(since)), 0)::float8 AS longest_failure_seconds
               FROM (SELECT backlog, needs_a_sender_at, paused_reason IS NULL AND NOT is_held AS is_active,
                            CASE WHEN paused_reason IS DISTINCT FROM 'Requested' THEN failing_since_utc END AS since
                     FROM webhook_standings JOIN webhooks USING (id) OFFSET 0) endpoints";
    only(across_tenants(db, sql, []).await?)
}
