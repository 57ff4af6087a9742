//! The extractor that opens a unit of work for a request that changes something.

pub use api_types::common::Empty;
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{Method, header, request::Parts},
};
use garde::Validate;
use serde::de::DeserializeOwned;
use unit_of_work::{Error, Origin, Precondition};

use crate::{
    app::App,
    capacity::{BRIEF_LOCK_WAIT, PATIENCE, WillBeRetried},
    context::RequestContext,
    idempotency::{self, Key, Use},
    input::{self, token_header},
    path::Id,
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
        let (mut parts, body) = request.into_parts();
        let origin = origin(&parts, &[role])?;
        input::query::<Empty>(parts.uri.query().unwrap_or_default())?;
        let json = input::json(&parts.headers, body).await?;
        let body = input::valid(&json)?;
        Ok(Self(
            open(&mut parts, app, origin, json.to_string().as_bytes()).await?,
            body,
        ))
    }
}

/// For a caller with any of the roles.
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
    let key = token_header(&parts.headers, idempotency::HEADER.as_str(), 255)?
        .filter(|_| parts.method == Method::POST);
    let key = key.map(|key| Key::new(&origin, key));
    let precondition = precondition(parts).await;
    let lock_wait = if parts.extensions.get::<WillBeRetried>().is_some() {
        BRIEF_LOCK_WAIT
    } else {
        PATIENCE
    };
    let mut unit = AnsweringUnit::begin(&app.0.database, origin, precondition, lock_wait)
        .await
        .map_err(Problem::from)?;
    let Some(key) = key else { return Ok(unit) };
    let target = parts
        .uri
        .path_and_query()
        .map_or("", |target| target.as_str());
    match key
        .take(&unit.transaction, &unit, target, body)
        .await
        .map_err(Problem::from)?
    {
        Use::Fresh => {
            unit.idempotency_key = Some(key);
            Ok(unit)
        }
        Use::Stored(answer) => Err(Reply::Repeated(answer)),
        Use::Reused => {
            let message = "was already used for another request".to_owned();
            let reused = Error::Invalid {
                code: "idempotency_key_reused",
                field: "Idempotency-Key",
                message,
            };
            Err(Reply::Refused(reused.into()))
        }
    }
}

async fn precondition(parts: &mut Parts) -> Option<Precondition> {
    let values = parts.headers.get_all(header::IF_MATCH).iter();
    let tags = values.flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let tags: Vec<&str> = tags
        .map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"'))
        .collect();
    if tags.is_empty() || tags.contains(&"*") {
        return None;
    }
    let versions = tags.into_iter().filter_map(version_in).collect();
    let target = <Id>::from_request_parts(parts, &())
        .await
        .ok()
        .map(|Id(id)| id);
    (target.is_some() || parts.method == Method::PUT).then_some(Precondition { target, versions })
}

/// A proxy that compresses makes the tag a weak one, or adds the coding to it, as in `1-gzip`. It
/// still names the version.
fn version_in(tag: &str) -> Option<i64> {
    const CODINGS: [&str; 6] = ["gzip", "br", "zstd", "deflate", "df", "gunzip"];
    let mut parts = tag.split(['-', ';']);
    let number = parts.next()?;
    let is_coded = parts
        .all(|part| CODINGS.contains(&part) || (part.is_empty() && !tag.ends_with(['-', ';'])));
    number
        .parse()
        .ok()
        .filter(|version: &i64| is_coded && version.to_string() == number)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_proxys_coding_does_not_hide_the_version() {
        for tag in [
            "12",
            "12-gzip",
            "12-zstd",
            "12-br",
            "12--gzip",
            "12;gzip",
            "12-gzip-br",
        ] {
            assert_eq!(super::version_in(tag), Some(12), "{tag}");
        }
        for tag in ["", "012", "12-", "12-3", "12-old", "12gzip", "-gzip"] {
            assert_eq!(super::version_in(tag), None, "{tag}");
        }
    }
}
