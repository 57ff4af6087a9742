//! The extractor that opens a unit of work for a request that changes something.
//!
//! It checks the role, then the query string, then the body. Only a request that passes all three
//! gets a transaction, in which its `Idempotency-Key` is claimed before the route runs.

pub use api_types::common::Empty;
use axum::{
    extract::{FromRequest, Request},
    http::{Method, request::Parts},
};
use futures_util::future::BoxFuture;
use garde::Validate;
use serde::de::DeserializeOwned;
use serde_json::Value;
use unit_of_work::{Error, Origin};

use crate::{
    app::App,
    capacity::{BRIEF_LOCK_TIMEOUT, WAIT_TIMEOUT},
    context::{RequestContext, WillBeRetried},
    idempotency::{Claim, IdempotencyKey},
    input, precondition,
    problem::Problem,
    reply::Reply,
    unit::AnsweringUnit,
};

/// An open unit of work and a valid body, for a caller with the service's writing role.
///
/// A repeat under the same `Idempotency-Key` never reaches the route: it gets the first answer.
pub struct Command<B = Empty>(pub AnsweringUnit, pub B);

impl<B: DeserializeOwned + Validate<Context = ()> + Send> FromRequest<App> for Command<B> {
    type Rejection = Reply;

    async fn from_request(request: Request, app: &App) -> Result<Self, Reply> {
        Self::for_role(app.0.access.writer, request, app).await
    }
}

impl<B: DeserializeOwned + Validate<Context = ()> + Send> Command<B> {
    pub(crate) async fn for_role(role: &str, request: Request, app: &App) -> Result<Self, Reply> {
        let request = JsonRequest::receive(role, request).await?;
        let body = input::valid(&request.json)?;
        let unit = request.open(app).await?;
        Ok(Self(unit, body))
    }
}

/// The part of a [`Command`] that is the same for every type of body.
struct JsonRequest {
    parts: Parts,
    origin: Origin,
    json: Value,
}

impl JsonRequest {
    fn receive(role: &str, request: Request) -> BoxFuture<'_, Result<Self, Problem>> {
        Box::pin(async move {
            let (parts, body) = request.into_parts();
            let origin = origin(&parts, &[role])?;
            input::query::<Empty>(parts.uri.query().unwrap_or_default())?;
            let json = input::json(&parts.headers, body).await?;
            Ok(Self {
                parts,
                origin,
                json,
            })
        })
    }

    fn open(mut self, app: &App) -> BoxFuture<'_, Result<AnsweringUnit, Reply>> {
        Box::pin(async move {
            // The body is written anew, so that a repeat may differ in its white space.
            let body = self.json.to_string();
            open(&mut self.parts, app, self.origin, body.as_bytes()).await
        })
    }
}

/// Who makes a request's changes. The caller must have one of the roles.
pub(crate) fn origin(parts: &Parts, roles: &[&str]) -> Result<Origin, Problem> {
    let (context, caller) = RequestContext::of(parts)?;
    caller.require_any(roles)?;

    Ok(Origin {
        tenant: caller.tenant()?,
        user_id: caller.user_id.clone(),
        correlation_id: context.correlation_id.clone(),
        causation_id: None,
        trace: context.trace.clone(),
    })
}

/// Begins a unit under the request's `If-Match` and `Idempotency-Key`.
pub async fn open(
    parts: &mut Parts,
    app: &App,
    origin: Origin,
    body: &[u8],
) -> Result<AnsweringUnit, Reply> {
    let key = IdempotencyKey::from_headers(&parts.headers, &origin)?;
    let precondition = precondition::from_request(parts).await;
    let lock_wait = match parts.extensions.get::<WillBeRetried>() {
        Some(_) => BRIEF_LOCK_TIMEOUT,
        None => WAIT_TIMEOUT,
    };
    let mut unit = AnsweringUnit::begin(&app.0.database, origin, precondition, lock_wait)
        .await
        .map_err(Problem::from)?;

    // The other methods are idempotent as they are.
    let key = match key {
        Some(key) if parts.method == Method::POST => key,
        _ => return Ok(unit),
    };
    let target = parts
        .uri
        .path_and_query()
        .map_or("", |target| target.as_str());
    let claim = key.claim(&unit.transaction, &unit, target, body).await;

    match claim.map_err(Problem::from)? {
        Claim::New => {
            unit.idempotency_key = Some(key);
            Ok(unit)
        }
        Claim::Repeat(answer) => Err(Reply::Repeated(answer)),
        Claim::Reused => Err(Reply::Refused(key_reused())),
    }
}

fn key_reused() -> Problem {
    Problem::from(Error::Invalid {
        code: "idempotency_key_reused",
        field: "Idempotency-Key",
        message: "was already used for another request".to_owned(),
    })
}
