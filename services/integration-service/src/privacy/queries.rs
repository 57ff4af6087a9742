//! Finding one person's events in the feed.

use sea_orm::FromQueryResult;
use serde_json::Value;
use unit_of_work::{Result, TenantScope, tenant_sql};
use uuid::Uuid;

#[derive(FromQueryResult)]
pub struct Entry {
    pub aggregate_id: Uuid,
    pub envelope: Value,
}

/// Oldest first. An employee's entries include those of the candidates who became them.
pub async fn entries_of(scope: &impl TenantScope, person_id: Uuid) -> Result<Vec<Entry>> {
    // From the inside out: the applications that the employee's events name, the candidates whom
    // those hired, and the entries of any of these people.
    let sql = tenant_sql!(
        "SELECT aggregate_id, envelope
         FROM feed_entries
         WHERE tenant_id + 0 = $1
           AND person_id = ANY ($2::uuid || ARRAY(
               SELECT person_id
               FROM feed_entries
               WHERE routing_key = 'recruitment.CandidateHired'
                 AND aggregate_id = ANY (ARRAY(
                     SELECT (envelope -> 'data' ->> 'applicationId')::uuid
                     FROM feed_entries
                     WHERE person_id = $2 AND routing_key LIKE 'employee.%'
                 ))
           ))
         ORDER BY number"
    );
    scope.query(sql, [person_id.into()]).await
}
