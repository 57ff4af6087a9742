//! The routes under `/api/reports`.

use api_types::recruitment::{Funnel, HiringReport, ReportFilter};
use axum::Json;
use service_host::{Problem, Query, Reader, Routes};
use utoipa_axum::routes;

use super::queries;
use crate::openings::model::OpeningId;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(hiring))
        .routes(routes!(funnel))
}

/// Count the applications at each stage, and say how long a hire takes
#[utoipa::path(
    get,
    path = "/api/reports/hiring",
    params(ReportFilter),
    responses((status = 200, body = HiringReport))
)]
async fn hiring(
    reader: Reader,
    Query(filter): Query<ReportFilter>,
) -> Result<Json<HiringReport>, Problem> {
    let opening_id = filter.opening_id.map(OpeningId::from_uuid);
    Ok(Json(queries::hiring(&reader, opening_id).await?))
}

/// Count the applications that came as far as each stage, whatever became of them
#[utoipa::path(
    get,
    path = "/api/reports/funnel",
    params(ReportFilter),
    responses((status = 200, body = Funnel))
)]
async fn funnel(
    reader: Reader,
    Query(filter): Query<ReportFilter>,
) -> Result<Json<Funnel>, Problem> {
    let opening_id = filter.opening_id.map(OpeningId::from_uuid);
    Ok(Json(queries::funnel(&reader, opening_id).await?))
}
