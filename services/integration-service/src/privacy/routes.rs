//! Giving all that the service holds on one person.

use std::sync::Arc;

use api_types::integration::FeedData;
use axum::{Extension, Json};
use service_host::{Id, PrivacyReader, Problem, Routes};
use unit_of_work::Error;
use utoipa_axum::routes;
use uuid::Uuid;

use super::queries::{Entry, entries_of};
use crate::confirmation::Confirmation;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(employee_data))
        .routes(routes!(candidate_data))
}

/// Give all that this service holds on an employee, and on the candidates who became them
#[utoipa::path(
    get,
    path = "/api/employees/{id}/personal-data",
    responses((status = 200, body = FeedData)),
    extensions(("x-privacy" = json!(true)))
)]
async fn employee_data(
    reader: PrivacyReader,
    Extension(confirmation): Extension<Arc<Confirmation>>,
    Id(id): Id,
) -> Result<Json<FeedData>, Problem> {
    data_of(reader, &confirmation, id, PersonKind::Employee).await
}

/// Give all that this service holds on a candidate
#[utoipa::path(
    get,
    path = "/api/candidates/{id}/personal-data",
    responses((status = 200, body = FeedData)),
    extensions(("x-privacy" = json!(true)))
)]
async fn candidate_data(
    reader: PrivacyReader,
    Extension(confirmation): Extension<Arc<Confirmation>>,
    Id(id): Id,
) -> Result<Json<FeedData>, Problem> {
    data_of(reader, &confirmation, id, PersonKind::Candidate).await
}

#[derive(Clone, Copy, PartialEq)]
enum PersonKind {
    Employee,
    Candidate,
}

impl PersonKind {
    /// What the person with this id is, going by their entries.
    fn of(id: Uuid, entries: &[Entry]) -> Self {
        let id = id.to_string();
        let names_candidate = |entry: &Entry| entry.envelope["data"]["candidateId"] == id;
        if entries.iter().any(names_candidate) {
            Self::Candidate
        } else {
            Self::Employee
        }
    }

    fn not_found(self) -> Error {
        match self {
            Self::Employee => Error::NotFound("employee"),
            Self::Candidate => Error::NotFound("candidate"),
        }
    }
}

async fn data_of(
    reader: PrivacyReader,
    confirmation: &Confirmation,
    id: Uuid,
    kind: PersonKind,
) -> Result<Json<FeedData>, Problem> {
    confirmation.wait().await?;
    let entries = entries_of(&*reader, id).await?;
    if !entries.is_empty() && PersonKind::of(id, &entries) != kind {
        return Err(kind.not_found().into());
    }

    // An asset's events are also about its other holders, so its trail is left out.
    let mut aggregate_ids: Vec<Uuid> = entries
        .iter()
        .filter(|entry| entry.envelope["sourceService"] != contracts::ASSET.service)
        .map(|entry| entry.aggregate_id)
        .collect();
    aggregate_ids.push(id);
    let trail = reader.trail(aggregate_ids).await?;
    if entries.is_empty() && trail.is_empty() {
        return Err(kind.not_found().into());
    }

    confirmation.require().await?;
    let feed = entries.into_iter().map(|entry| entry.envelope).collect();
    Ok(Json(FeedData { feed, trail }))
}
