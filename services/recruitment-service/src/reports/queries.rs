//! The reports' SQL. Each is about one opening, or about all.

use std::collections::BTreeMap;

use api_types::recruitment::{Funnel, FunnelStage, HiringReport};
use sea_orm::{ActiveEnum, FromQueryResult, Iterable};
use unit_of_work::{Result, TenantScope, tenant_sql};

use crate::{applications::model::ApplicationStatus, openings::model::OpeningId};

#[derive(FromQueryResult)]
struct StatusRow {
    status: String,
    count: i64,

    /// Only the row of Hired has it.
    median_days: Option<f64>,
}

pub async fn hiring(
    scope: &impl TenantScope,
    opening_id: Option<OpeningId>,
) -> Result<HiringReport> {
    // A tenth of a day has 8,640 seconds.
    let sql = tenant_sql!(
        "SELECT status,
                count(*),
                round(percentile_cont(0.5) WITHIN GROUP (
                    ORDER BY CASE status WHEN 'Hired' THEN (
                        SELECT extract(epoch FROM min(at_utc) - created_at_utc)
                        FROM history
                        WHERE aggregate_id = applications.id AND action = 'CandidateHired'
                    ) END
                ) / 8640) / 10 AS median_days
         FROM applications
         WHERE tenant_id = $1 AND ($2::uuid IS NULL OR opening_id = $2)
         GROUP BY status"
    );
    let rows: Vec<StatusRow> = scope.query(sql, [opening_id.into()]).await?;
    let median_days_to_hire = rows.iter().find_map(|row| row.median_days);

    let mut stages: BTreeMap<String, i64> = ApplicationStatus::iter()
        .map(|status| (status.to_value(), 0))
        .collect();
    for row in rows {
        stages.insert(row.status, row.count);
    }

    Ok(HiringReport {
        stages,
        median_days_to_hire,
    })
}

#[derive(FromQueryResult)]
struct FunnelRow {
    stage: String,
    reached: i64,
}

pub async fn funnel(scope: &impl TenantScope, opening_id: Option<OpeningId>) -> Result<Funnel> {
    // The two arrays correspond: each action in the history begins the stage at the same position.
    let sql = tenant_sql!(
        "WITH furthest AS (
             SELECT max(array_position(
                 ARRAY['ApplicationSubmitted', 'ApplicationScreened', 'InterviewScheduled',
                       'OfferExtended', 'OfferAccepted', 'CandidateHired'],
                 action
             )) AS step
             FROM applications
             LEFT JOIN history ON aggregate_id = applications.id
             WHERE applications.tenant_id = $1 AND ($2::uuid IS NULL OR opening_id = $2)
             GROUP BY applications.id
         )
         SELECT stage, (SELECT count(*) FROM furthest WHERE coalesce(step, 1) >= ordinal) AS reached
         FROM unnest('{Applied,Screening,Interviewing,Offered,OfferAccepted,Hired}'::text[])
              WITH ORDINALITY stages (stage, ordinal)
         ORDER BY ordinal"
    );
    let rows: Vec<FunnelRow> = scope.query(sql, [opening_id.into()]).await?;

    let stages = rows.into_iter().map(|row| FunnelStage {
        stage: row.stage,
        reached: row.reached,
    });
    Ok(Funnel {
        items: stages.collect(),
    })
}
