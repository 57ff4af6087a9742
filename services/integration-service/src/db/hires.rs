//! The hires of erased employees, whose events have the name and addresses that the employee had.

use contracts::recruitment;
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use uuid::Uuid;

#[derive(FromQueryResult)]
pub struct Hire {
    pub application_id: Uuid,
    pub candidate_id: Uuid,
}

/// Marks as erased each application that the employee's events name, and gives those whose hire the
/// feed has.
pub async fn erase_those_of(unit: &Unit, employee_id: Uuid) -> Result<Vec<Hire>> {
    let sql = tenant_sql!(
        "WITH named AS (SELECT (envelope -> 'data' ->> 'applicationId')::uuid AS id FROM feed_entries
                        WHERE tenant_id + 0 = $1 AND person_id = $2 AND split_part(routing_key, '.', 1) = 'employee'),
              marked AS (INSERT INTO erased_hires SELECT $1, id FROM named WHERE id IS NOT NULL ON CONFLICT DO NOTHING)
         SELECT DISTINCT aggregate_id AS application_id, person_id AS candidate_id FROM feed_entries
         WHERE tenant_id + 0 = $1 AND routing_key = 'recruitment.CandidateHired' AND aggregate_id = ANY (ARRAY(SELECT id FROM named))"
    );
    unit.query(sql, [employee_id.into()]).await
}

/// Those of these applications that are marked as erased.
pub async fn erased_among(unit: &Unit, hires: Vec<Hire>) -> Result<Vec<Hire>> {
    if hires.is_empty() {
        return Ok(hires);
    }
    let sql = tenant_sql!(
        "SELECT DISTINCT * FROM unnest($2::uuid[], $3::uuid[]) hire (application_id, candidate_id)
         WHERE (SELECT true FROM erased_hires WHERE tenant_id = $1 AND application_id = hire.application_id)"
    );
    let (applications, candidates): (Vec<Uuid>, Vec<Uuid>) = hires
        .iter()
        .map(|hire| (hire.application_id, hire.candidate_id))
        .unzip();
    unit.query(sql, [applications.into(), candidates.into()])
        .await
}

impl Hire {
    /// Redacts the application's events, and counts those that it changed.
    pub async fn redact(&self, unit: &Unit) -> Result<u64> {
        let sql = tenant_sql!(
            "UPDATE feed_entries SET envelope = outbox_redacted(envelope, $4::text::jsonb)
             WHERE tenant_id + 0 = $1 AND aggregate_id = $2 AND person_id = $3 AND envelope -> 'data' -> 'erased' IS DISTINCT FROM 'true'"
        );
        let rule = serde_json::to_string(&recruitment::redaction(self.candidate_id))?;
        unit.run(
            sql,
            [
                self.application_id.into(),
                self.candidate_id.into(),
                rule.into(),
            ],
        )
        .await
    }
}
