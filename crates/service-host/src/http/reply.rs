//! Successful answers, and the commit that goes with them.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use sea_orm::FromQueryResult;
use serde::Serialize;
use uuid::Uuid;

use super::idempotency;
use crate::{
    Aggregate, Problem, Reader, Result, Scope, Tracked, Unit,
    aggregate::{id_of, version_of},
};

/// What a route for one resource returns.
pub type Answer = Result<Success, Problem>;

/// A JSON body with its `ETag` and, for something new, its `Location`.
#[derive(FromQueryResult)]
pub struct Success {
    pub(super) location: Option<String>,
    pub(super) version: Option<i64>,
    pub(super) body: String,
}

impl Success {
    /// A resource as it is.
    pub fn of<A: Aggregate>(resource: &A) -> Answer {
        Ok(Self { location: None, version: Some(version_of(resource)), body: serde_json::to_string(resource)? })
    }
}

impl IntoResponse for Success {
    fn into_response(self) -> Response {
        let status = if self.location.is_some() { StatusCode::CREATED } else { StatusCode::OK };
        let etag = self.version.map(|version| [(header::ETAG, format!("\"{version}\""))]);
        let location = self.location.map(|location| [(header::LOCATION, location)]);
        (status, [(header::CONTENT_TYPE, "application/json")], etag, location, self.body).into_response()
    }
}

/// Why a command did not reach its route.
pub enum Reply {
    Refused(Problem),
    Repeated(Success),
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        match self {
            Self::Refused(problem) => problem.into_response(),
            Self::Repeated(success) => ([("idempotent-replayed", "true")], success).into_response(),
        }
    }
}

impl From<Problem> for Reply {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

impl Reader {
    pub async fn show<A: Aggregate>(&self, id: Uuid) -> Answer {
        Success::of(&self.get::<A>(id).await?)
    }
}

impl Unit {
    /// The whole of an action that touches one aggregate: lock, rule, save, commit, answer.
    pub async fn act<A: Aggregate>(self, id: Uuid, rule: impl FnOnce(&mut A) -> Result<A::Change>) -> Answer {
        let mut aggregate = self.lock::<A>(id).await?;
        aggregate.apply(rule)?;
        self.updated(aggregate).await
    }

    /// Saves, commits and answers 200.
    pub async fn updated<A: Aggregate>(self, mut resource: Tracked<A>) -> Answer {
        self.save(&mut resource).await?;
        self.answer(Success::of(&*resource)?).await
    }

    /// Saves, commits and answers 201.
    pub async fn created<A: Aggregate>(self, collection: &str, mut resource: Tracked<A>) -> Answer {
        self.save(&mut resource).await?;
        let location = Some(format!("{collection}/{}", id_of(&*resource)));
        self.answer(Success { location, ..Success::of(&*resource)? }).await
    }

    pub(crate) async fn report(self, report: &impl Serialize) -> Answer {
        let body = serde_json::to_string(report)?;
        self.answer(Success { location: None, version: None, body }).await
    }

    async fn answer(self, success: Success) -> Answer {
        if let Some(key) = &self.idempotency_key {
            idempotency::remember(&self, key, &success).await?;
        }
        self.commit().await?;
        Ok(success)
    }
}
