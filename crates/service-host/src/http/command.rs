//! The extractor that opens a unit of work for a request that changes something.

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{Method, header, request::Parts},
};
use garde::Validate;
use serde::{Deserialize, de::DeserializeOwned};
use uuid::Uuid;

use super::{RequestContext, idempotency, input, middleware::token_header, reply::Reply};
use crate::{App, Id, Problem, Unit, unit::Origin};

/// A body or a query with no fields.
#[derive(Default, Deserialize, Validate)]
#[serde(deny_unknown_fields)]
pub struct Empty {}

/// An open unit of work and a valid body, for a caller with the service's writing role.
///
/// A repeat under the same `Idempotency-Key` never reaches the route: it gets the first answer.
pub struct Command<B = Empty>(pub Unit, pub B);

impl<B: DeserializeOwned + Validate<Context = ()> + Send> FromRequest<App> for Command<B> {
    type Rejection = Reply;

    async fn from_request(request: Request, app: &App) -> Result<Self, Reply> {
        let (mut parts, body) = request.into_parts();
        let origin = writer(&parts, app)?;
        input::query::<Empty>(parts.uri.query().unwrap_or_default())?;
        let json = input::json(&parts.headers, body).await?;
        let body = input::valid(&json)?;
        Ok(Self(open(&mut parts, app, origin, json.to_string().as_bytes()).await?, body))
    }
}

pub(crate) fn writer(parts: &Parts, app: &App) -> Result<Origin, Problem> {
    let (context, caller) = RequestContext::of(parts)?;
    caller.require_any(&[app.access.writer])?;
    Ok(Origin {
        tenant: caller.tenant()?,
        user_id: caller.user_id.clone(),
        correlation_id: context.correlation_id.clone(),
        causation_id: None,
        traceparent: context.traceparent.clone(),
    })
}

pub(crate) async fn open(parts: &mut Parts, app: &App, origin: Origin, body: &[u8]) -> Result<Unit, Reply> {
    let key = token_header(&parts.headers, idempotency::HEADER.as_str(), 255)?.filter(|_| parts.method == Method::POST);
    let precondition = Precondition::of(parts, app).await;
    let mut unit = Unit::begin(&app.core, origin).await.map_err(Problem::from)?;
    unit.precondition = precondition;
    if let Some(key) = key {
        let target = parts.uri.path_and_query().map_or("", |target| target.as_str());
        unit.idempotency_key = Some(idempotency::take(&unit, key, target, body).await?);
    }
    Ok(unit)
}

/// An `If-Match` header, and the resource that it is about.
pub(crate) struct Precondition {
    /// `None` where the path names no id, and the route locks one thing only.
    target: Option<Uuid>,
    tags: Vec<String>,
}

impl Precondition {
    async fn of(parts: &mut Parts, app: &App) -> Option<Self> {
        let values = parts.headers.get_all(header::IF_MATCH).iter();
        let tags = values.flat_map(|value| value.to_str().unwrap_or_default().split(','));
        // A proxy that compresses turns the tag into a weak one; it still names the version.
        let tags: Vec<String> =
            tags.map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"').to_owned()).collect();
        if tags.is_empty() {
            return None;
        }
        let target = <Id>::from_request_parts(parts, app).await.ok().map(|Id(id)| id);
        (target.is_some() || parts.method == Method::PUT).then_some(Self { target, tags })
    }

    pub fn refuses(&self, id: Uuid, version: i64) -> bool {
        self.target.is_none_or(|target| target == id)
            && !self.tags.iter().any(|tag| tag == "*" || *tag == version.to_string())
    }
}
