//! Erasing a candidate, the proof of it, and their own data.

use api_types::{
    common::{Erasure, ErasureRequest},
    recruitment::{self as api, CandidateData},
};
use axum::Json;
use service_host::{Answer, EraseCommand, PathId, PrivacyReader, Problem, Routes, erasure_from};
use unit_of_work::{Error, TenantScope};
use utoipa_axum::routes;
use uuid::Uuid;

use super::erasure::erase_on_request;
use crate::{
    applications::{
        model::Employee,
        queries::records::{candidates_of, of_candidates},
    },
    candidates::{
        self,
        model::{Candidate, CandidateId},
    },
    openings,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(erase))
        .routes(routes!(proof))
        .routes(routes!(candidate_data))
        .routes(routes!(employee_data))
}

/// Erase a candidate's personal data, for good
///
/// They must have no live application. An employee whom they became stays. Asking again changes nothing, unless a
/// consumer is Discarded or NotSubscribed: then the erasure is announced again.
#[utoipa::path(
    post,
    path = "/api/candidates/{id}/erase",
    request_body = ErasureRequest,
    responses((status = 200, body = api::Candidate)),
    extensions(("x-privacy" = json!(true)))
)]
async fn erase(PathId(id): PathId<Candidate>, EraseCommand(unit, reason): EraseCommand) -> Answer {
    let candidate = erase_on_request(&unit, id, &reason).await?;
    unit.updated(candidate).await
}

/// Show which consumers have handled a candidate's erasure
#[utoipa::path(
    get,
    path = "/api/candidates/{id}/erasure",
    responses((status = 200, body = Erasure)),
    extensions(("x-privacy" = json!(true)))
)]
async fn proof(
    reader: PrivacyReader,
    PathId(id): PathId<Candidate>,
) -> Result<Json<Erasure>, Problem> {
    reader.get::<Candidate>(id).await?;
    let proof = reader.proof(id).await?;
    Ok(Json(erasure_from(proof)))
}

/// Give all that this service holds on a candidate
#[utoipa::path(
    get,
    path = "/api/candidates/{id}/personal-data",
    responses((status = 200, body = CandidateData)),
    extensions(("x-privacy" = json!(true)))
)]
async fn candidate_data(
    reader: PrivacyReader,
    PathId(id): PathId<Candidate>,
) -> Result<Json<CandidateData>, Problem> {
    reader.get::<Candidate>(id).await?;
    Ok(Json(data_of(&reader, vec![id]).await?))
}

/// Give all that this service holds on an employee; 404 if they were not hired here
#[utoipa::path(
    get,
    path = "/api/employees/{id}/personal-data",
    responses((status = 200, body = CandidateData)),
    extensions(("x-privacy" = json!(true)))
)]
async fn employee_data(
    reader: PrivacyReader,
    PathId(id): PathId<Employee>,
) -> Result<Json<CandidateData>, Problem> {
    let candidate_ids: Vec<_> = candidates_of(&*reader, id).await?.into_iter().collect();
    if candidate_ids.is_empty() {
        return Err(Error::NotFound("employee among those who were hired here").into());
    }
    Ok(Json(data_of(&reader, candidate_ids).await?))
}

async fn data_of(reader: &PrivacyReader, ids: Vec<CandidateId>) -> Result<CandidateData, Problem> {
    let scope = &**reader;
    let candidate_ids: Vec<Uuid> = ids.iter().map(|id| id.uuid()).collect();
    let candidates = candidates::queries::with_ids(scope, candidate_ids.clone())
        .all()
        .await?;

    let mut applications = of_candidates(scope, ids).all().await?;
    applications.sort_by_key(|application| application.id);

    let mut application_ids = Vec::new();
    let mut opening_ids = Vec::new();
    let mut employee_ids = Vec::new();
    for application in &applications {
        application_ids.push(application.id.uuid());
        opening_ids.push(application.opening_id);
        employee_ids.extend(application.employee_id.map(Uuid::from));
    }

    let openings = openings::queries::with_ids(scope, opening_ids)
        .all()
        .await?;
    let aggregate_ids = [application_ids, candidate_ids, employee_ids].concat();
    let trail = reader.trail(aggregate_ids).await?;

    Ok(CandidateData {
        candidates: candidates.into_iter().map(Into::into).collect(),
        applications: applications.into_iter().map(Into::into).collect(),
        openings: openings.into_iter().map(Into::into).collect(),
        trail,
    })
}
