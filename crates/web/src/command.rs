//! The extractor that opens a unit of work for a request that changes something.

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{Method, header, request::Parts},
};
use garde::Validate;
use serde::{Deserialize, de::DeserializeOwned};
use unit_of_work::{Error, Origin, Precondition};

use crate::{
    app::App,
    context::RequestContext,
    idempotency::{self, Key, Use},
    input::{self, token_header},
    path::Id,
    problem::Problem,
    reply::Reply,
    unit::AnsweringUnit,
};

/// A body or a query with no fields.
#[derive(Default, Deserialize, Validate)]
#[serde(deny_unknown_fields)]
pub struct Empty {}

/// An open unit of work and a valid body, for a caller with the service's writing role.
///
/// A repeat under the same `Idempotency-Key` never reaches the route: it gets the first answer.
pub struct Command<B = Empty>(pub AnsweringUnit, pub B);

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
    caller.require_any(&[app.0.access.writer])?;
    Ok(Origin {
        tenant: caller.tenant()?,
        user_id: caller.user_id.clone(),
        correlation_id: context.correlation_id.clone(),
        causation_id: None,
        traceparent: context.traceparent.clone(),
    })
}

/// Begins a unit under the request's `If-Match` and `Idempotency-Key`.
pub async fn open(parts: &mut Parts, app: &App, origin: Origin, body: &[u8]) -> Result<AnsweringUnit, Reply> {
    let key = token_header(&parts.headers, idempotency::HEADER.as_str(), 255)?.filter(|_| parts.method == Method::POST);
    let (key, precondition) = (key.map(|key| Key::new(&origin, key)), precondition(parts).await);
    let mut unit = AnsweringUnit::begin(&app.0.database, origin, precondition).await.map_err(Problem::from)?;
    let Some(key) = key else { return Ok(unit) };
    let target = parts.uri.path_and_query().map_or("", |target| target.as_str());
    match key.take(&unit.transaction, target, body).await.map_err(Problem::from)? {
        Use::Fresh => {
            unit.idempotency_key = Some(key);
            Ok(unit)
        }
        Use::Stored(answer) => Err(Reply::Repeated(answer)),
        Use::Reused => {
            let message = "was already used for another request".to_owned();
            let reused = Error::Invalid { code: "idempotency_key_reused", field: "Idempotency-Key", message };
            Err(Reply::Refused(reused.into()))
        }
    }
}

async fn precondition(parts: &mut Parts) -> Option<Precondition> {
    let values = parts.headers.get_all(header::IF_MATCH).iter();
    let tags = values.flat_map(|value| value.to_str().unwrap_or_default().split(','));
    // A proxy that compresses turns the tag into a weak one; it still names the version.
    let tags: Vec<&str> = tags.map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"')).collect();
    if tags.is_empty() || tags.contains(&"*") {
        return None;
    }
    let version = |tag: &&str| tag.parse().ok().filter(|version: &i64| version.to_string() == *tag);
    let versions = tags.iter().filter_map(version).collect();
    let target = <Id>::from_request_parts(parts, &()).await.ok().map(|Id(id)| id);
    (target.is_some() || parts.method == Method::PUT).then_some(Precondition { target, versions })
}
