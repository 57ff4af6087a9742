//! Creating, finding and editing candidates.

use api_types::{
    common::{Created, Warning, Warnings},
    recruitment::{self as api, CandidateFilter, CandidatePatch, DuplicateQuery, NewCandidate},
};
use axum::Json;
use service_host::{Answer, Command, Listing, Page, PathId, Problem, Query, Reader, Routes};
use unit_of_work::{Result, TenantScope, Tracked};
use utoipa_axum::routes;

use super::{
    model::{Candidate, CandidateId},
    queries,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create, list))
        .routes(routes!(duplicates))
        .routes(routes!(show, edit))
}

/// Create a candidate
///
/// The answer warns of stored candidates who have the same name and phone number.
#[utoipa::path(
    post,
    path = "/api/candidates",
    request_body = NewCandidate,
    responses((status = 201, body = Created<api::Candidate>))
)]
async fn create(Command(unit, new): Command<NewCandidate>) -> Answer {
    let candidate = Tracked::create(Candidate::register(CandidateId::fresh(), new))?;

    let query = DuplicateQuery {
        first_name: Some(candidate.first_name.clone()),
        last_name: candidate.last_name.clone(),
        phone: candidate.phone.clone(),
    };
    let warnings = warnings_for(&unit, &query).await?;
    unit.created_with("/api/candidates", candidate, warnings)
        .await
}

/// Show the warnings that a new candidate would get; nothing is saved
#[utoipa::path(
    get,
    path = "/api/candidates/duplicates",
    params(DuplicateQuery),
    responses((status = 200, body = Warnings))
)]
async fn duplicates(
    reader: Reader,
    Query(query): Query<DuplicateQuery>,
) -> Result<Json<Warnings>, Problem> {
    let warnings = warnings_for(&reader, &query).await?;
    Ok(Json(Warnings { warnings }))
}

async fn warnings_for(scope: &impl TenantScope, query: &DuplicateQuery) -> Result<Vec<Warning>> {
    let (Some(first_name), Some(phone)) = (&query.first_name, &query.phone) else {
        return Ok(Vec::new());
    };

    let last_name = query.last_name.as_deref();
    let ids = queries::with_name_and_phone(scope, first_name, last_name, phone).await?;
    Ok(ids
        .into_iter()
        .map(|id| Warning::possible_duplicate(id, "phone"))
        .collect())
}

/// List candidates
#[utoipa::path(
    get,
    path = "/api/candidates",
    params(CandidateFilter),
    responses((status = 200, body = Page<api::Candidate>))
)]
async fn list(
    reader: Reader,
    listing: Listing<CandidateFilter>,
) -> Result<Page<api::Candidate>, Problem> {
    let candidates = queries::filtered(&reader, &listing.filter);
    let page = reader.page(candidates, &listing).await?;
    Ok(page.map(api::Candidate::from))
}

/// Show a candidate
#[utoipa::path(
    get,
    path = "/api/candidates/{id}",
    responses((status = 200, body = api::Candidate))
)]
async fn show(reader: Reader, PathId(id): PathId<Candidate>) -> Answer {
    reader.show::<Candidate>(id).await
}

/// Change a candidate's details
#[utoipa::path(
    patch,
    path = "/api/candidates/{id}",
    request_body = CandidatePatch,
    responses((status = 200, body = api::Candidate))
)]
async fn edit(
    PathId(id): PathId<Candidate>,
    Command(unit, changes): Command<CandidatePatch>,
) -> Answer {
    unit.act(id, |candidate: &mut Candidate| candidate.edit(changes))
        .await
}
