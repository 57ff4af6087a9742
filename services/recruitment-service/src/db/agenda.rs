//! The interviews that are still to be held or written up, across applications.

use chrono::{DateTime, Utc};
use sea_orm::FromQueryResult;
use serde::Serialize;
use unit_of_work::{Result, TenantScope, tenant_sql};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenInterview {
    pub id: Uuid,
    application_id: Uuid,
    candidate_id: Uuid,
    opening_id: Uuid,
    pub scheduled_at: DateTime<Utc>,
    interviewer: String,
}

macro_rules! open_interviews {
    ($start:literal, $end:literal) => {
        tenant_sql!(concat!(
            $start,
            r#" FROM applications, jsonb_to_recordset(interviews)
                    AS interview (id uuid, "scheduledAt" timestamptz, interviewer text, recommendation text, cancelled boolean)
                WHERE tenant_id = $1 AND status IN ('Interviewing', 'Offered', 'OfferAccepted')
                  AND recommendation IS NULL AND cancelled IS NOT true "#,
            $end
        ))
    };
}

/// Soonest first. `after` is in microseconds, as the database keeps it.
pub async fn list(
    scope: &impl TenantScope,
    after: Option<(i64, Uuid)>,
    limit: usize,
) -> Result<Vec<OpenInterview>> {
    let sql = open_interviews!(
        r#"SELECT interview.id, applications.id AS application_id, candidate_id, opening_id, "scheduledAt" AS scheduled_at, interviewer"#,
        r#"AND ($2::int8 IS NULL OR (extract(epoch FROM "scheduledAt") * 1000000, interview.id) > ($2, $3))
           ORDER BY "scheduledAt", interview.id LIMIT $4"#
    );
    let (at, id) = after.unzip();
    scope
        .query(sql, [at.into(), id.into(), (limit as i64).into()])
        .await
}

pub async fn count(scope: &impl TenantScope) -> Result<u64> {
    scope
        .count(open_interviews!("SELECT count(*)", ""), [])
        .await
}
