//! The record of each try at a delivery.

use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, FromQueryResult};
use serde::{Deserialize, Serialize};
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::webhook::WebhookId;

/// For each endpoint.
const KEPT: u32 = 10_000;

/// One try at sending an event.
#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// Its place among the endpoint's attempts, once it is stored.
    #[serde(skip)]
    pub number: i64,
    pub at_utc: DateTime<Utc>,
    pub event_id: Uuid,
    #[schema(example = "EmployeeCreated")]
    pub event_type: String,
    /// Null if no answer came.
    #[schema(required, example = 204)]
    pub status_code: Option<i32>,
    /// Null if it was delivered.
    #[schema(required)]
    pub error: Option<String>,
    pub duration_ms: i32,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    event_id: Option<Uuid>,
    /// Only those that failed, or only those that did not.
    failed: Option<bool>,
}

macro_rules! chosen {
    ($start:literal, $end:literal) => {
        tenant_sql!(concat!(
            $start,
            " FROM webhook_attempts WHERE webhook_id = (SELECT id FROM webhooks WHERE tenant_id = $1 AND id = $2)
              AND coalesce(event_id = $3, true) AND coalesce((error IS NOT NULL) = $4, true) ",
            $end
        ))
    };
}

/// Newest first.
pub async fn before(
    scope: &impl TenantScope,
    id: WebhookId,
    filter: &Filter,
    number: i64,
    limit: i64,
) -> Result<Vec<Attempt>> {
    let values = [
        id.into(),
        filter.event_id.into(),
        filter.failed.into(),
        number.into(),
        limit.into(),
    ];
    scope
        .query(
            chosen!("SELECT *", "AND number < $5 ORDER BY number DESC LIMIT $6"),
            values,
        )
        .await
}

pub async fn count(scope: &impl TenantScope, id: WebhookId, filter: &Filter) -> Result<u64> {
    scope
        .count(
            chosen!("SELECT count(*)", ""),
            [id.into(), filter.event_id.into(), filter.failed.into()],
        )
        .await
}

/// For one that belongs to no delivery. The endpoint must be locked.
pub async fn note(unit: &Unit, id: WebhookId, attempt: &Attempt) -> Result<()> {
    let sql = tenant_sql!(
        "SELECT webhook_note_attempts(id, $3::text::jsonb) FROM webhooks WHERE tenant_id = $1 AND id = $2"
    );
    unit.run(sql, [id.into(), serde_json::to_string(&[attempt])?.into()])
        .await
        .map(drop)
}

/// Deletes each endpoint's older ones, and counts them.
pub async fn trim(db: &impl ConnectionTrait) -> Result<u64> {
    let sql = format!(
        "DELETE FROM webhook_attempts WHERE ctid = ANY (ARRAY(SELECT old.ctid FROM webhook_progress p CROSS JOIN LATERAL (
             SELECT ctid FROM webhook_attempts WHERE webhook_id = p.webhook_id AND number <= p.attempts - {KEPT}
             ORDER BY number LIMIT {KEPT} FOR UPDATE SKIP LOCKED) old WHERE p.attempts > {KEPT} LIMIT {KEPT}))"
    );
    let mut trimmed = 0;
    while let rows @ 1.. = db.execute_unprepared(&sql).await?.rows_affected() {
        trimmed += rows;
    }
    Ok(trimmed)
}
