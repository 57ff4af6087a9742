//! Submitting, finding and counting applications.

use axum::Json;
use garde::Validate;
use sea_orm::ColumnTrait;
use serde::Deserialize;
use service_host::{
    Answer, Command, Empty, HistoryEntry, Listing, Page, PathId, Problem, Query, Reader, Routes,
};
use unit_of_work::{TenantScope, Tracked};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    db::{
        Context,
        application::{CANDIDATE, Column, EMPLOYEE, EmployeeId, Entity, OPENING, Status},
        applications_matching,
        report::{self, Funnel, HiringReport},
    },
    domain::{Application, ApplicationId, CandidateId, OpeningId},
};

pub fn routes() -> Routes {
    let records = Routes::new()
        .routes(routes!(submit, list))
        .routes(routes!(show))
        .routes(routes!(history));
    records.routes(routes!(hiring)).routes(routes!(funnel))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
struct NewApplication {
    #[schema(value_type = Uuid)]
    opening_id: OpeningId,
    #[schema(value_type = Uuid)]
    candidate_id: CandidateId,
}

/// Apply to an Open opening
///
/// A candidate has at most one live application to each opening.
#[utoipa::path(post, path = "/api/applications", request_body = NewApplication, responses((status = 201, body = Application)))]
async fn submit(Command(unit, new): Command<NewApplication>) -> Answer {
    let context = Context(&unit);
    let opening = context.hold_opening(new.opening_id).await?;
    let candidate = context.hold_candidate(new.candidate_id).await?;
    let application = Tracked::create(Application::submit(
        ApplicationId::fresh(),
        &opening,
        &candidate,
    )?)?;
    unit.created("/api/applications", application).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    status: Option<Status>,
    #[param(value_type = Option<Uuid>)]
    opening_id: Option<OpeningId>,
    #[param(value_type = Option<Uuid>)]
    candidate_id: Option<CandidateId>,
    /// Those whose hire led to this employee.
    #[param(value_type = Option<Uuid>)]
    employee_id: Option<EmployeeId>,
    /// Words that find the candidate or the opening.
    q: Option<String>,
    /// Without it, the oldest comes first.
    #[param(inline)]
    sort: Option<Sort>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum Sort {
    Newest,
}

/// List applications
#[utoipa::path(get, path = "/api/applications", params(Filter), responses((status = 200, body = Page<Application>)))]
async fn list(reader: Reader, listing: Listing<Filter>) -> Result<Page<Application>, Problem> {
    let filter = &listing.filter;
    let query = reader
        .rows(Entity)
        .filter_if(filter.status, |status| Column::Status.eq(status))
        .filter_if(filter.opening_id, |id| OPENING.is(id))
        .filter_if(filter.candidate_id, |id| CANDIDATE.is(id))
        .filter_if(filter.employee_id, |id| EMPLOYEE.is(id))
        .filter_if(filter.q.as_deref(), |words| {
            applications_matching(&reader, words)
        });
    match filter.sort {
        Some(Sort::Newest) => reader.page_back(query, &listing).await,
        None => reader.page(query, &listing).await,
    }
}

/// Show an application
#[utoipa::path(get, path = "/api/applications/{id}", responses((status = 200, body = Application)))]
async fn show(reader: Reader, PathId(id): PathId<Application>) -> Answer {
    reader.show::<Application>(id).await
}

/// List an application's changes, with who and when
#[utoipa::path(get, path = "/api/applications/{id}/history", responses((status = 200, body = Page<HistoryEntry>)))]
async fn history(
    reader: Reader,
    PathId(id): PathId<Application>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    reader.history::<Application>(id, &listing).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ReportFilter {
    #[param(value_type = Option<Uuid>)]
    opening_id: Option<OpeningId>,
}

/// Count the applications at each stage, and say how long a hire takes
#[utoipa::path(get, path = "/api/reports/hiring", params(ReportFilter), responses((status = 200, body = HiringReport)))]
async fn hiring(
    reader: Reader,
    Query(filter): Query<ReportFilter>,
) -> Result<Json<HiringReport>, Problem> {
    Ok(Json(report::hiring(&reader, filter.opening_id).await?))
}

/// Count the applications that came as far as each stage, whatever became of them
#[utoipa::path(get, path = "/api/reports/funnel", params(ReportFilter), responses((status = 200, body = Funnel)))]
async fn funnel(
    reader: Reader,
    Query(filter): Query<ReportFilter>,
) -> Result<Json<Funnel>, Problem> {
    Ok(Json(report::funnel(&reader, filter.opening_id).await?))
}
