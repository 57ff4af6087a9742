//! Reading headers, bodies and query strings into types, with errors that name the field.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, header, request::Parts},
};
use futures_util::StreamExt;
use garde::Validate;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use unit_of_work::FieldError;

use crate::problem::Problem;

pub(crate) const JSON_LIMIT: usize = 256 * 1024;
/// A body may pause for this long, and must otherwise keep up this rate.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const SLOWEST_BYTES_PER_SECOND: f64 = 16.0 * 1024.0;
const LONGEST_UPLOAD: Duration = Duration::from_secs(10 * 60);

pub(crate) fn too_large(detail: impl Into<String>) -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
}

pub(crate) fn unsupported(detail: impl Into<String>) -> Problem {
    Problem::new(
        StatusCode::UNSUPPORTED_MEDIA_TYPE,
        "unsupported_media_type",
        detail,
    )
}

/// A header of 1 to `limit` visible ASCII characters.
pub(crate) fn token_header(
    headers: &HeaderMap,
    name: &str,
    limit: usize,
) -> Result<Option<String>, Problem> {
    let Some(value) = headers.get(name) else {
        return Ok(None);
    };
    let is_valid = |text: &&str| {
        (1..=limit).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let invalid = || {
        Problem::malformed(format!(
            "the header {name} must be 1 to {limit} visible ASCII characters"
        ))
    };
    value
        .to_str()
        .ok()
        .filter(is_valid)
        .map(|text| Some(text.to_owned()))
        .ok_or_else(invalid)
}

pub(crate) fn content_type(headers: &HeaderMap) -> Option<mime::Mime> {
    headers
        .get(header::CONTENT_TYPE)?
        .to_str()
        .ok()?
        .parse()
        .ok()
}

pub(crate) fn is_json(headers: &HeaderMap) -> bool {
    content_type(headers)
        .is_some_and(|kind| kind.subtype() == mime::JSON || kind.suffix() == Some(mime::JSON))
}

/// The most that a body can come to. One that declares itself too long is refused before any of it
/// is read.
pub(crate) fn room_for(body: &Body, limit: usize, limit_in_words: &str) -> Result<usize, Problem> {
    let declared = body.size_hint().exact().map_or(limit, |length| {
        usize::try_from(length).unwrap_or(usize::MAX)
    });
    if declared > limit {
        Err(over(limit_in_words))
    } else {
        Ok(declared)
    }
}

fn over(limit_in_words: &str) -> Problem {
    too_large(format!("the body is over the limit of {limit_in_words}"))
}

/// Reads a body into an empty buffer.
pub(crate) async fn bytes(
    body: Body,
    mut read: Vec<u8>,
    limit: usize,
    limit_in_words: &str,
) -> Result<Vec<u8>, Problem> {
    read.reserve_exact(room_for(&body, limit, limit_in_words)?);
    let started = Instant::now();
    let mut chunks = body.into_data_stream();
    loop {
        let earned = Duration::from_secs_f64(read.len() as f64 / SLOWEST_BYTES_PER_SECOND)
            .min(LONGEST_UPLOAD);
        let deadline = Instant::now().min(started + earned) + LONGEST_PAUSE;
        let slow = |_| {
            Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                "request_timeout",
                "the body came too slowly; nothing was changed",
            )
        };
        let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(slow)? else {
            return Ok(read);
        };
        let chunk = chunk.map_err(|_| Problem::malformed("the body was cut off"))?;
        if read.len() + chunk.len() > limit {
            return Err(over(limit_in_words));
        }
        read.extend_from_slice(&chunk);
    }
}

pub(crate) async fn json_bytes(body: Body) -> Result<Vec<u8>, Problem> {
    bytes(body, Vec::new(), JSON_LIMIT, "256 KiB").await
}

/// An empty body is an object with no fields.
pub async fn json(headers: &HeaderMap, body: Body) -> Result<Value, Problem> {
    let bytes = json_bytes(body).await?;
    if bytes.is_empty() {
        return Ok(Value::Object(serde_json::Map::new()));
    }
    if !is_json(headers) {
        return Err(unsupported(
            "send the body with `Content-Type: application/json`",
        ));
    }
    match serde_json::from_slice(&bytes) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(Problem::malformed("the body must be a JSON object")),
        Err(error) => Err(Problem::malformed(format!("the body is not JSON: {error}"))),
    }
}

pub fn valid<T: DeserializeOwned + Validate<Context = ()>>(body: &Value) -> Result<T, Problem> {
    let value: T = serde_path_to_error::deserialize(body).map_err(refused)?;
    let errors = |report: garde::Report| {
        report
            .iter()
            .map(|(path, error)| FieldError::new(json_name(&path.to_string()), error.message()))
            .collect()
    };
    value
        .validate()
        .map_err(|report| Problem::invalid("invalid_value", errors(report)))?;
    Ok(value)
}

/// garde names fields as Rust does.
fn json_name(path: &str) -> String {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    path.split('_')
        .enumerate()
        .map(|(place, word)| {
            if place == 0 {
                word.into()
            } else {
                capitalised(word)
            }
        })
        .collect()
}

/// The query string of a request that is not for a list.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        query(parts.uri.query().unwrap_or_default()).map(Self)
    }
}

pub fn query<T: DeserializeOwned>(query: &str) -> Result<T, Problem> {
    let pairs = url::form_urlencoded::parse(query.as_bytes());
    // A list of ids has a limit of its own.
    let is_long = |name: &str, value: &str| {
        name != "ids" && !name.ends_with("Ids") && value.chars().count() > 254
    };
    if let Some((name, _)) = pairs
        .into_iter()
        .find(|(name, value)| value.contains('\0') || is_long(name, value))
    {
        return Err(Problem::invalid(
            "invalid_value",
            vec![FieldError::new(
                name,
                "must be at most 254 characters, with no NUL",
            )],
        ));
    }
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(refused)
}

/// For a query string whose other parameters are read apart.
pub(crate) fn query_without<T: DeserializeOwned>(
    whole: &str,
    others: &[&str],
) -> Result<T, Problem> {
    let own = url::form_urlencoded::parse(whole.as_bytes())
        .filter(|(name, _)| !others.contains(&&**name));
    query(
        &url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(own)
            .finish(),
    )
}

fn refused<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Problem {
    let path = error.path().to_string();
    let message = error.inner().to_string();
    // serde reports a missing field at its parent.
    let error = match message
        .strip_prefix("missing field `")
        .and_then(|rest| rest.strip_suffix('`'))
    {
        Some(field) => FieldError::new(
            format!("{path}.{field}").trim_start_matches('.'),
            "is required",
        ),
        None => FieldError::new(path, &*message),
    };
    Problem::invalid(
        if message.starts_with("unknown field") {
            "unknown_field"
        } else {
            "invalid_value"
        },
        vec![error],
    )
}
