//! Erasing a candidate, the proof of it, and their own data.

use axum::Json;
use serde::Serialize;
use service_host::{
    Answer, EraseCommand, Erasure, ErasureRequest, PathId, PrivacyReader, Problem, Routes, Trail,
};
use unit_of_work::{Error, TenantScope, any_of};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::{application, candidate, candidates_of, opening},
    domain::{Application, Candidate, CandidateId, EmployeeId, Opening},
    erasing,
};

pub fn routes() -> Routes {
    let erasures = Routes::new()
        .routes(routes!(erase))
        .routes(routes!(erasure));
    erasures
        .routes(routes!(candidates_data))
        .routes(routes!(employees_data))
}

/// Erase a candidate's personal data, for good
///
/// They must have no live application. An employee whom they became stays. Asking again changes nothing, unless a
/// consumer is Discarded or NotSubscribed: then the erasure is announced again.
#[utoipa::path(post, path = "/api/candidates/{id}/erase", request_body = ErasureRequest, responses((status = 200, body = Candidate)), extensions(("x-privacy" = json!(true))))]
async fn erase(PathId(id): PathId<Candidate>, EraseCommand(unit, reason): EraseCommand) -> Answer {
    let candidate = erasing::on_request(&unit, id, &reason).await?;
    unit.updated(candidate).await
}

/// Show which consumers have handled a candidate's erasure
#[utoipa::path(get, path = "/api/candidates/{id}/erasure", responses((status = 200, body = Erasure)), extensions(("x-privacy" = json!(true))))]
async fn erasure(
    reader: PrivacyReader,
    PathId(id): PathId<Candidate>,
) -> Result<Json<Erasure>, Problem> {
    reader.get::<Candidate>(id).await?;
    Ok(Json(service_host::erasure_from(reader.proof(id).await?)))
}

#[derive(Serialize, ToSchema)]
struct CandidateData {
    /// One, unless an employee applied under several addresses.
    candidates: Vec<Candidate>,
    applications: Vec<Application>,
    /// Those that they applied to.
    openings: Vec<Opening>,
    #[serde(flatten)]
    trail: Trail,
}

/// Give all that this service holds on a candidate
#[utoipa::path(get, path = "/api/candidates/{id}/personal-data", responses((status = 200, body = CandidateData)), extensions(("x-privacy" = json!(true))))]
async fn candidates_data(
    reader: PrivacyReader,
    PathId(id): PathId<Candidate>,
) -> Result<Json<CandidateData>, Problem> {
    reader.get::<Candidate>(id).await?;
    gather(&reader, vec![id]).await.map(Json)
}

/// Give all that this service holds on an employee; 404 if they were not hired here
#[utoipa::path(get, path = "/api/employees/{id}/personal-data", responses((status = 200, body = CandidateData)), extensions(("x-privacy" = json!(true))))]
async fn employees_data(
    reader: PrivacyReader,
    PathId(id): PathId<application::Employee>,
) -> Result<Json<CandidateData>, Problem> {
    let candidates = candidates_of(&*reader, id).await?;
    if candidates.is_empty() {
        return Err(Error::NotFound("employee among those who were hired here").into());
    }
    gather(&reader, Vec::from_iter(candidates)).await.map(Json)
}

async fn gather(reader: &PrivacyReader, ids: Vec<CandidateId>) -> Result<CandidateData, Problem> {
    let candidates = reader
        .rows(candidate::Entity)
        .filter(any_of("id", ids.clone()))
        .all()
        .await?;
    let mut applications = reader
        .rows(application::Entity)
        .filter(application::CANDIDATE.is_any_of(ids.clone()))
        .all()
        .await?;
    applications.sort_by_key(|application| application.id);
    let applied_to = any_of(
        "id",
        applications
            .iter()
            .map(|application| application.opening_id),
    );
    let openings = reader
        .rows(opening::Entity)
        .filter(applied_to)
        .all()
        .await?;
    let employees = applications
        .iter()
        .filter_map(|application| application.employee_id.map(EmployeeId::uuid));
    let records = applications
        .iter()
        .map(|application| application.id.uuid())
        .chain(ids.iter().map(|id| id.uuid()));
    let trail = reader.trail(records.chain(employees).collect()).await?;
    Ok(CandidateData {
        candidates,
        applications,
        openings,
        trail,
    })
}
