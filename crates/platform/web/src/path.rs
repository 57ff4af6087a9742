//! The ids in a request's path. Text that is no UUID names nothing, and gets 404.

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::request::Parts,
};
use unit_of_work::{Error, IdOf};
use uuid::Uuid;

use crate::problem::Problem;

/// The id of a `K` in the path's first parameter, or in its `PLACE`-th.
pub struct PathId<K, const PLACE: usize = 0>(pub IdOf<K>);

/// As [`PathId`], for a plain UUID.
pub struct Id<const PLACE: usize = 0>(pub Uuid);

impl<S: Send + Sync, K, const PLACE: usize> FromRequestParts<S> for PathId<K, PLACE> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        Id::<PLACE>::from_request_parts(parts, state)
            .await
            .map(|Id(id)| Self(IdOf::from_uuid(id)))
    }
}

impl<S: Send + Sync, const PLACE: usize> FromRequestParts<S> for Id<PLACE> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let parameters = RawPathParams::from_request_parts(parts, state).await.ok();
        let id = parameters.and_then(|parameters| parameters.iter().nth(PLACE)?.1.parse().ok());
        Ok(Self(id.ok_or(Error::NotFound("resource: ids are UUIDs"))?))
    }
}
