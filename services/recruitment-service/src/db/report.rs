//! The hiring reports.

use std::collections::BTreeMap;

use sea_orm::{ActiveEnum, FromQueryResult, Iterable};
use serde::Serialize;
use unit_of_work::{Result, TenantScope, tenant_sql};
use utoipa::ToSchema;

use super::{application::Status, opening::OpeningId};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HiringReport {
    /// How many applications have each status.
    #[schema(example = json!({"Applied": 12, "Hired": 3}))]
    stages: BTreeMap<String, i64>,
    /// From the application to the hire, to a tenth of a day, among those that are Hired. Null if none is.
    #[schema(required)]
    median_days_to_hire: Option<f64>,
}

pub async fn hiring(
    scope: &impl TenantScope,
    opening_id: Option<OpeningId>,
) -> Result<HiringReport> {
    #[derive(FromQueryResult)]
    struct Stage {
        status: String,
        count: i64,
        median_days: Option<f64>,
    }
    let sql = tenant_sql!(
        "SELECT status, count(*), round(percentile_cont(0.5) WITHIN GROUP (ORDER BY CASE status WHEN 'Hired' THEN (
                    SELECT extract(epoch FROM min(at_utc) - created_at_utc) FROM history
                    WHERE aggregate_id = applications.id AND action = 'CandidateHired'
                ) END) / 8640) / 10 AS median_days
         FROM applications WHERE tenant_id = $1 AND ($2::uuid IS NULL OR opening_id = $2) GROUP BY status"
    );
    let found: Vec<Stage> = scope.query(sql, [opening_id.into()]).await?;
    let median_days_to_hire = found.iter().find_map(|stage| stage.median_days);
    let none = Status::iter().map(|status| (status.to_value(), 0));
    let stages = none
        .chain(found.into_iter().map(|stage| (stage.status, stage.count)))
        .collect();
    Ok(HiringReport {
        stages,
        median_days_to_hire,
    })
}

#[derive(Serialize, ToSchema)]
pub struct Funnel {
    /// From Applied to Hired.
    items: Vec<FunnelStage>,
}

#[derive(FromQueryResult, Serialize, ToSchema)]
pub struct FunnelStage {
    #[schema(example = "Offered")]
    stage: String,
    /// Those that came to it, or to a later one.
    reached: i64,
}

pub async fn funnel(scope: &impl TenantScope, opening_id: Option<OpeningId>) -> Result<Funnel> {
    let sql = tenant_sql!(
        "WITH furthest AS (
             SELECT max(array_position('{ApplicationSubmitted,ApplicationScreened,InterviewScheduled,OfferExtended,OfferAccepted,CandidateHired}', action)) AS step
             FROM applications LEFT JOIN history ON aggregate_id = applications.id
             WHERE applications.tenant_id = $1 AND ($2::uuid IS NULL OR opening_id = $2) GROUP BY applications.id
         )
         SELECT stage, (SELECT count(*) FROM furthest WHERE coalesce(step, 1) >= place) AS reached
         FROM unnest('{Applied,Screening,Interviewing,Offered,OfferAccepted,Hired}'::text[]) WITH ORDINALITY stages (stage, place)
         ORDER BY place"
    );
    Ok(Funnel {
        items: scope.query(sql, [opening_id.into()]).await?,
    })
}
