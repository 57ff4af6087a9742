//! The record of each try at a delivery.

use api_types::integration::{Attempt, AttemptFilter};
use chrono::{DateTime, Utc};
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use uuid::Uuid;

use crate::webhooks::model::WebhookId;

#[derive(FromQueryResult)]
pub struct AttemptRow {
    /// Counts the endpoint's attempts.
    pub number: i64,
    at_utc: DateTime<Utc>,
    event_id: Uuid,
    event_type: String,
    status_code: Option<i32>,
    error: Option<String>,
    duration_ms: i32,
}

impl From<AttemptRow> for Attempt {
    fn from(row: AttemptRow) -> Self {
        Self {
            at_utc: row.at_utc,
            event_id: row.event_id,
            event_type: row.event_type,
            status_code: row.status_code,
            error: row.error,
            duration_ms: row.duration_ms,
        }
    }
}

/// Puts the `FROM` and `WHERE` of a filter between two parts of a statement. `$2` is the endpoint,
/// and `$3` and `$4` are the filter's fields.
macro_rules! from_matching_attempts {
    ($before:literal, $after:literal) => {
        tenant_sql!(concat!(
            $before,
            " FROM webhook_attempts
              WHERE webhook_id = (SELECT id FROM webhooks WHERE tenant_id = $1 AND id = $2)
                AND coalesce(event_id = $3, true)
                AND coalesce((error IS NOT NULL) = $4, true) ",
            $after
        ))
    };
}

/// The attempts before the one with this `number`, newest first.
pub async fn list_before(
    scope: &impl TenantScope,
    id: WebhookId,
    filter: &AttemptFilter,
    number: i64,
    limit: i64,
) -> Result<Vec<AttemptRow>> {
    let sql = from_matching_attempts!(
        "SELECT *",
        "AND number < $5
         ORDER BY number DESC
         LIMIT $6"
    );
    let values = [
        id.into(),
        filter.event_id.into(),
        filter.failed.into(),
        number.into(),
        limit.into(),
    ];
    scope.query(sql, values).await
}

pub async fn count(scope: &impl TenantScope, id: WebhookId, filter: &AttemptFilter) -> Result<u64> {
    let sql = from_matching_attempts!("SELECT count(*)", "");
    let values = [id.into(), filter.event_id.into(), filter.failed.into()];
    scope.count(sql, values).await
}

/// Stores the attempt of a test, which belongs to no delivery. The endpoint must be locked.
///
/// `webhook_note_attempts` reads the attempt by the field names of its JSON.
pub async fn store_test(unit: &Unit, id: WebhookId, attempt: &Attempt) -> Result<()> {
    let sql = tenant_sql!(
        "SELECT webhook_note_attempts(id, $3::text::jsonb)
         FROM webhooks
         WHERE tenant_id = $1 AND id = $2"
    );
    let attempts = serde_json::to_string(&[attempt])?;
    unit.run(sql, [id.into(), attempts.into()]).await?;
    Ok(())
}
