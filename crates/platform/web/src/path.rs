//! The ids in a request's path. Text that is no UUID names nothing, and gets 404.

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::request::Parts,
};
use unit_of_work::{Error, IdOf};
use uuid::Uuid;

use crate::problem::Problem;

/// The id of a `K` in the path's first parameter, or in the one with that index.
pub struct PathId<K, const INDEX: usize = 0>(pub IdOf<K>);

/// As [`PathId`], for a plain UUID.
pub struct Id<const INDEX: usize = 0>(pub Uuid);

impl<S: Send + Sync, K, const INDEX: usize> FromRequestParts<S> for PathId<K, INDEX> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Id(id) = Id::<INDEX>::from_request_parts(parts, state).await?;
        Ok(Self(IdOf::from_uuid(id)))
    }
}

impl<S: Send + Sync, const INDEX: usize> FromRequestParts<S> for Id<INDEX> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let parameters = RawPathParams::from_request_parts(parts, state).await;
        id_at(parameters.ok(), INDEX).map(Self)
    }
}

fn id_at(parameters: Option<RawPathParams>, index: usize) -> Result<Uuid, Problem> {
    if let Some(parameters) = parameters
        && let Some((_, text)) = parameters.iter().nth(index)
        && let Ok(id) = text.parse()
    {
        return Ok(id);
    }
    Err(Error::NotFound("resource: ids are UUIDs").into())
}
