//! Deleting old entries and attempts, and counting the endpoints of all tenants.

use std::time::Duration;

use sea_orm::{ConnectionTrait, FromQueryResult};
use unit_of_work::{Result, Tenant, TenantScope, Unit, tenant_sql};

use crate::{
    queries::{query_all_tenants, single_row},
    webhooks::queries::endpoints::lock_all_endpoints,
};

/// The tenant's feed and webhooks wait while a batch is purged.
const PURGE_BATCH_SIZE: i32 = 2000;

/// For each endpoint.
const MAX_ATTEMPTS: u32 = 10_000;

#[derive(FromQueryResult)]
struct TenantRow {
    tenant_id: i64,
}

/// The tenants whose oldest entry is older than `age`.
pub async fn tenants_to_purge(db: &impl ConnectionTrait, age: Duration) -> Result<Vec<Tenant>> {
    let sql = "SELECT tenant_id
               FROM feed_heads head
               WHERE now() - make_interval(secs => $1) > (
                   SELECT added_at_utc
                   FROM feed_entries entry
                   WHERE entry.tenant_id = head.tenant_id AND number = purged_number + 1
               )";
    let rows: Vec<TenantRow> = query_all_tenants(db, sql, [age.as_secs_f64().into()]).await?;
    Ok(rows.into_iter().map(|row| Tenant(row.tenant_id)).collect())
}

#[derive(FromQueryResult)]
pub struct PurgeCounts {
    pub purged: i64,

    /// Deliveries that were still owed.
    pub undelivered: i64,
}

/// Deletes a batch of the tenant's entries that are older than `age`.
pub async fn purge_entries(unit: &Unit, age: Duration) -> Result<PurgeCounts> {
    lock_all_endpoints(unit).await?;

    let sql = tenant_sql!("SELECT * FROM feed_purge($1, $2, $3)");
    let values = [age.as_secs_f64().into(), PURGE_BATCH_SIZE.into()];
    single_row(unit.query(sql, values).await?)
}

/// Deletes all but each endpoint's newest attempts, a batch at a time, and counts them.
pub async fn trim_attempts(db: &impl ConnectionTrait) -> Result<u64> {
    let sql = format!(
        "DELETE FROM webhook_attempts
         WHERE ctid = ANY (ARRAY(
             SELECT old.ctid
             FROM webhook_progress progress
             CROSS JOIN LATERAL (
                 SELECT ctid
                 FROM webhook_attempts
                 WHERE webhook_id = progress.webhook_id
                   AND number <= progress.attempts - {MAX_ATTEMPTS}
                 ORDER BY number
                 LIMIT {MAX_ATTEMPTS}
                 FOR UPDATE SKIP LOCKED
             ) old
             WHERE progress.attempts > {MAX_ATTEMPTS}
             LIMIT {MAX_ATTEMPTS}
         ))"
    );

    let mut total = 0;
    loop {
        let deleted = db.execute_unprepared(&sql).await?.rows_affected();
        if deleted == 0 {
            return Ok(total);
        }
        total += deleted;
    }
}

/// The values of the gauges, which `jobs` describes.
#[derive(FromQueryResult)]
pub struct EndpointTotals {
    pub active: f64,
    pub paused: f64,
    pub backlog: f64,
    pub failing: f64,
    pub unattended: f64,
    pub longest_failure_seconds: f64,
}

pub async fn endpoint_totals(db: &impl ConnectionTrait) -> Result<EndpointTotals> {
    let sql = "
        SELECT count(*) FILTER (WHERE is_active)::float8 AS active,
               count(*) FILTER (WHERE NOT is_active)::float8 AS paused,
               coalesce(sum(backlog), 0)::float8 AS backlog,
               count(failing_since)::float8 AS failing,
               count(*) FILTER (
                   WHERE is_active AND needs_a_sender_at < now() - interval '1 minute'
               )::float8 AS unattended,
               coalesce(extract(epoch FROM now() - min(failing_since)), 0)::float8
                   AS longest_failure_seconds
        FROM (
            SELECT backlog,
                   needs_a_sender_at,
                   paused_reason IS NULL AND NOT is_held AS is_active,
                   CASE WHEN paused_reason IS DISTINCT FROM 'Requested' THEN failing_since_utc END
                       AS failing_since
            FROM webhook_standings
            JOIN webhooks USING (id)
            OFFSET 0
        ) endpoints";
    single_row(query_all_tenants(db, sql, []).await?)
}
