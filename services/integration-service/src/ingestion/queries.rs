//! Writing to the feed.
//!
//! `tenant_id + 0` keeps the planner off the primary key, through which it would read the tenant's
//! whole feed.

use contracts::recruitment;
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use uuid::Uuid;

use super::rules::NewEntry;

/// This is one statement, since the tenant's next events wait for these.
pub async fn append(unit: &Unit, entries: &[NewEntry]) -> Result<()> {
    let sql = tenant_sql!(
        "SELECT feed_append(
             $1, (body ->> 'eventId')::uuid, (body ->> 'aggregateId')::uuid,
             person, subject, key, body
         )
         FROM unnest($2::uuid[], $3::uuid[], $4::text[], $5::text[]::jsonb[])
              WITH ORDINALITY entry (person, subject, key, body, ordinal)
         ORDER BY ordinal"
    );

    let mut person_ids = Vec::with_capacity(entries.len());
    let mut subject_ids = Vec::with_capacity(entries.len());
    let mut routing_keys = Vec::with_capacity(entries.len());
    let mut bodies = Vec::with_capacity(entries.len());
    for entry in entries {
        person_ids.push(entry.person_id);
        subject_ids.push(entry.subject_id);
        routing_keys.push(entry.routing_key.clone());
        bodies.push(serde_json::to_string(&entry.event)?);
    }

    let values = [
        person_ids.into(),
        subject_ids.into(),
        routing_keys.into(),
        bodies.into(),
    ];
    unit.run(sql, values).await?;
    Ok(())
}

#[derive(FromQueryResult)]
struct AggregateRow {
    aggregate_id: Uuid,
}

/// The aggregates of the entries that have the same person and topic as this one.
pub async fn aggregates_of_person(unit: &Unit, entry: &NewEntry) -> Result<Vec<Uuid>> {
    let sql = tenant_sql!(
        "SELECT DISTINCT aggregate_id
         FROM feed_entries
         WHERE tenant_id + 0 = $1 AND person_id = $2 AND split_part(routing_key, '.', 1) = $3"
    );
    let values = [entry.person_id.into(), entry.topic.clone().into()];
    let rows: Vec<AggregateRow> = unit.query(sql, values).await?;
    Ok(rows.into_iter().map(|row| row.aggregate_id).collect())
}

/// Applies the subject's tombstone to those entries, and counts those that it changed.
pub async fn redact_person(unit: &Unit, entry: &NewEntry) -> Result<u64> {
    let sql = tenant_sql!(
        "UPDATE feed_entries
         SET envelope = outbox_redacted(envelope, (SELECT outbox_tombstone($4)))
         WHERE tenant_id + 0 = $1
           AND person_id = $2
           AND split_part(routing_key, '.', 1) = $3
           AND envelope -> 'data' -> 'erased' IS DISTINCT FROM 'true'"
    );
    let values = [
        entry.person_id.into(),
        entry.topic.clone().into(),
        entry.subject_id.into(),
    ];
    unit.run(sql, values).await
}

/// An application that may have led to an employee.
#[derive(FromQueryResult)]
pub struct Hire {
    pub application_id: Uuid,
    pub candidate_id: Uuid,
}

/// Marks as erased each application that the employee's events name, and gives those whose hire the
/// feed has.
pub async fn mark_hires_erased(unit: &Unit, employee_id: Uuid) -> Result<Vec<Hire>> {
    let sql = tenant_sql!(
        "WITH named AS (
             SELECT (envelope -> 'data' ->> 'applicationId')::uuid AS id
             FROM feed_entries
             WHERE tenant_id + 0 = $1
               AND person_id = $2
               AND split_part(routing_key, '.', 1) = 'employee'
         ), marked AS (
             INSERT INTO erased_hires
             SELECT $1, id
             FROM named
             WHERE id IS NOT NULL
             ON CONFLICT DO NOTHING
         )
         SELECT DISTINCT aggregate_id AS application_id, person_id AS candidate_id
         FROM feed_entries
         WHERE tenant_id + 0 = $1
           AND routing_key = 'recruitment.CandidateHired'
           AND aggregate_id = ANY (ARRAY(SELECT id FROM named))"
    );
    unit.query(sql, [employee_id.into()]).await
}

/// Those of these that are marked as erased.
pub async fn erased_among(unit: &Unit, hires: Vec<Hire>) -> Result<Vec<Hire>> {
    if hires.is_empty() {
        return Ok(hires);
    }

    let sql = tenant_sql!(
        "SELECT DISTINCT *
         FROM unnest($2::uuid[], $3::uuid[]) hire (application_id, candidate_id)
         WHERE (
             SELECT true
             FROM erased_hires
             WHERE tenant_id = $1 AND application_id = hire.application_id
         )"
    );
    let application_ids: Vec<Uuid> = hires.iter().map(|hire| hire.application_id).collect();
    let candidate_ids: Vec<Uuid> = hires.iter().map(|hire| hire.candidate_id).collect();
    unit.query(sql, [application_ids.into(), candidate_ids.into()])
        .await
}

/// Redacts the application's entries, and counts those that it changed.
pub async fn redact_hire(unit: &Unit, hire: &Hire) -> Result<u64> {
    let sql = tenant_sql!(
        "UPDATE feed_entries
         SET envelope = outbox_redacted(envelope, $4::text::jsonb)
         WHERE tenant_id + 0 = $1
           AND aggregate_id = $2
           AND person_id = $3
           AND envelope -> 'data' -> 'erased' IS DISTINCT FROM 'true'"
    );
    let redaction = serde_json::to_string(&recruitment::redaction(hire.candidate_id))?;
    let values = [
        hire.application_id.into(),
        hire.candidate_id.into(),
        redaction.into(),
    ];
    unit.run(sql, values).await
}
