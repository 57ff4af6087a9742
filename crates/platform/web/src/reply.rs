//! Successful answers, and the answers that an extractor gives in place of its route.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use unit_of_work::{Aggregate, version_of};

use crate::problem::Problem;

/// What a route for one resource returns.
pub type Answer = Result<Success, Problem>;

/// A JSON body with its `ETag` and, for something new, its `Location`.
pub struct Success {
    pub(crate) location: Option<String>,
    pub(crate) version: Option<i64>,
    pub(crate) body: String,

    /// Set if `body` has a secret.
    pub(crate) body_without_secret: Option<String>,
}

impl Success {
    /// A resource as it is.
    pub fn of<A: Aggregate>(resource: &A) -> Answer {
        Self::showing(resource, resource)
    }

    /// For a resource whose answer tells more than its row.
    pub fn showing<A: Aggregate>(resource: &A, view: &impl Serialize) -> Answer {
        let body = serde_json::to_string(view)?;
        Ok(Self {
            location: None,
            version: Some(version_of(resource)),
            body,
            body_without_secret: None,
        })
    }

    /// Says that the answer has a secret, so that it is stored encrypted. A repeat gets `view` in
    /// its place once the secret is [forgotten](unit_of_work::Unit::forget_answered_secrets).
    pub fn or_without_secret(self, view: &impl Serialize) -> Answer {
        Ok(Self {
            body_without_secret: Some(serde_json::to_string(view)?),
            ..self
        })
    }

    /// Makes it a 201.
    #[must_use]
    pub fn created_at(self, location: String) -> Self {
        Self {
            location: Some(location),
            ..self
        }
    }
}

impl IntoResponse for Success {
    fn into_response(self) -> Response {
        let status = if self.location.is_some() {
            StatusCode::CREATED
        } else {
            StatusCode::OK
        };
        let etag = self
            .version
            .map(|version| [(header::ETAG, format!("\"{version}\""))]);
        let location = self.location.map(|location| [(header::LOCATION, location)]);
        let content_type = [(header::CONTENT_TYPE, "application/json")];

        (status, content_type, etag, location, self.body).into_response()
    }
}

/// Why a command did not reach its route.
pub enum Reply {
    Refused(Problem),

    /// Its `Idempotency-Key` has an answer already.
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
