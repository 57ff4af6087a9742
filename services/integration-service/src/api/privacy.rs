//! A person's own data.

use std::sync::Arc;

use axum::{Extension, Json};
use serde::Serialize;
use serde_json::Value;
use service_host::{Id, PrivacyReader, Problem, Routes, Trail};
use unit_of_work::Error;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::{confirmation::Confirmation, db::people};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(employee_data))
        .routes(routes!(candidate_data))
}

#[derive(Serialize, ToSchema)]
struct FeedData {
    /// The feed's events that name them, oldest first.
    #[schema(value_type = Vec<Object>, example = json!([]))]
    feed: Vec<Value>,
    #[serde(flatten)]
    trail: Trail,
}

async fn data_of(
    reader: PrivacyReader,
    confirmation: &Confirmation,
    id: Uuid,
    kind: &'static str,
) -> Result<Json<FeedData>, Problem> {
    confirmation.wait().await?;
    let entries = people::entries_of(&*reader, id).await?;
    let is_a_candidate = entries
        .iter()
        .any(|entry| entry.envelope["data"]["candidateId"] == id.to_string());
    if !entries.is_empty() && is_a_candidate != (kind == "candidate") {
        return Err(Error::NotFound(kind).into());
    }
    // An asset's events are also about its other holders.
    let own = entries
        .iter()
        .filter(|entry| entry.envelope["sourceService"] != contracts::ASSET.service);
    let trail = reader
        .trail(own.map(|entry| entry.aggregate_id).chain([id]).collect())
        .await?;
    if entries.is_empty() && trail.is_empty() {
        return Err(Error::NotFound(kind).into());
    }
    confirmation.require().await?;
    Ok(Json(FeedData {
        feed: entries.into_iter().map(|entry| entry.envelope).collect(),
        trail,
    }))
}

/// Give all that this service holds on an employee, and on the candidates who became them
#[utoipa::path(get, path = "/api/employees/{id}/personal-data", responses((status = 200, body = FeedData)), extensions(("x-privacy" = json!(true))))]
async fn employee_data(
    reader: PrivacyReader,
    Extension(confirmation): Extension<Arc<Confirmation>>,
    Id(id): Id,
) -> Result<Json<FeedData>, Problem> {
    data_of(reader, &confirmation, id, "employee").await
}

/// Give all that this service holds on a candidate
#[utoipa::path(get, path = "/api/candidates/{id}/personal-data", responses((status = 200, body = FeedData)), extensions(("x-privacy" = json!(true))))]
async fn candidate_data(
    reader: PrivacyReader,
    Extension(confirmation): Extension<Arc<Confirmation>>,
    Id(id): Id,
) -> Result<Json<FeedData>, Problem> {
    data_of(reader, &confirmation, id, "candidate").await
}
