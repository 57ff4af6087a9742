//! The interviews that are still to be held or written up, across applications.

use api_types::recruitment::OpenInterview;
use chrono::{DateTime, Utc};
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, tenant_sql};
use uuid::Uuid;

/// Puts the `FROM` and `WHERE` of the open interviews between two parts of a statement.
macro_rules! from_open_interviews {
    ($before:literal, $after:literal) => {
        tenant_sql!(concat!(
            $before,
            r#" FROM applications, jsonb_to_recordset(interviews) AS interview (
                    id uuid,
                    "scheduledAt" timestamptz,
                    interviewer text,
                    recommendation text,
                    cancelled boolean
                )
                WHERE tenant_id = $1
                  AND status IN ('Interviewing', 'Offered', 'OfferAccepted')
                  AND recommendation IS NULL
                  AND cancelled IS NOT true "#,
            $after
        ))
    };
}

/// The last interview of a page.
#[derive(Clone, Copy)]
pub struct InterviewCursor {
    /// In microseconds, as the database keeps it.
    pub scheduled_at: i64,
    pub id: Uuid,
}

#[derive(FromQueryResult)]
struct InterviewRow {
    id: Uuid,
    application_id: Uuid,
    candidate_id: Uuid,
    opening_id: Uuid,
    scheduled_at: DateTime<Utc>,
    interviewer: String,
}

/// Soonest first.
pub async fn list_open(
    scope: &impl TenantScope,
    after: Option<InterviewCursor>,
    limit: usize,
) -> Result<Vec<OpenInterview>> {
    let sql = from_open_interviews!(
        r#"SELECT interview.id, applications.id AS application_id, candidate_id, opening_id,
                  "scheduledAt" AS scheduled_at, interviewer"#,
        r#"AND ($2::int8 IS NULL
                OR (extract(epoch FROM "scheduledAt") * 1000000, interview.id) > ($2, $3))
           ORDER BY "scheduledAt", interview.id
           LIMIT $4"#
    );
    let values = [
        after.map(|cursor| cursor.scheduled_at).into(),
        after.map(|cursor| cursor.id).into(),
        (limit as i64).into(),
    ];
    let rows: Vec<InterviewRow> = scope.query(sql, values).await?;

    let interviews = rows.into_iter().map(|row| OpenInterview {
        id: row.id,
        application_id: row.application_id,
        candidate_id: row.candidate_id,
        opening_id: row.opening_id,
        scheduled_at: row.scheduled_at,
        interviewer: row.interviewer,
    });
    Ok(interviews.collect())
}

pub async fn count_open(scope: &impl TenantScope) -> Result<u64> {
    let sql = from_open_interviews!("SELECT count(*)", "");
    scope.count(sql, []).await
}
