//! Reads headers, bodies and query strings into types, with errors that name the field.

use std::time::Duration;

use api_types::common::FieldError;
use axum::{
    body::{Body, HttpBody},
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, header, request::Parts},
};
use futures_util::StreamExt;
use garde::Validate;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Path;
use tokio::time::{Instant, timeout_at};
use url::form_urlencoded;

use crate::problem::Problem;

pub(crate) const JSON_LIMIT: BodyLimit = BodyLimit {
    bytes: 256 * 1024,
    in_words: "256 KiB",
};

// A body may pause for this long, and must otherwise keep up this rate.
const MAX_PAUSE: Duration = Duration::from_secs(10);
const MIN_BYTES_PER_SECOND: f64 = 16.0 * 1024.0;
const MAX_UPLOAD_TIME: Duration = Duration::from_secs(10 * 60);

const MAX_PARAMETER_CHARS: usize = 254;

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

/// An optional header of 1 to `limit` visible ASCII characters.
pub(crate) fn token_header(
    headers: &HeaderMap,
    name: &str,
    limit: usize,
) -> Result<Option<String>, Problem> {
    let Some(value) = headers.get(name) else {
        return Ok(None);
    };

    let text = value.to_str().unwrap_or_default();
    if (1..=limit).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(Some(text.to_owned()));
    }
    Err(Problem::malformed(format!(
        "the header {name} must be 1 to {limit} visible ASCII characters"
    )))
}

pub(crate) fn content_type(headers: &HeaderMap) -> Option<mime::Mime> {
    let text = headers.get(header::CONTENT_TYPE)?.to_str().ok()?;
    text.parse().ok()
}

pub(crate) fn is_json(headers: &HeaderMap) -> bool {
    content_type(headers)
        .is_some_and(|kind| kind.subtype() == mime::JSON || kind.suffix() == Some(mime::JSON))
}

/// The longest body that a kind of request may have.
#[derive(Clone, Copy)]
pub(crate) struct BodyLimit {
    pub bytes: usize,
    pub in_words: &'static str,
}

impl BodyLimit {
    /// The most that this body can come to. A body that declares itself too long is refused before
    /// any of it is read.
    pub fn max_length_of(self, body: &Body) -> Result<usize, Problem> {
        let Some(declared) = body.size_hint().exact() else {
            return Ok(self.bytes);
        };
        match usize::try_from(declared) {
            Ok(length) if length <= self.bytes => Ok(length),
            _ => Err(self.exceeded()),
        }
    }

    fn exceeded(self) -> Problem {
        too_large(format!("the body is over the limit of {}", self.in_words))
    }
}

/// Reads a whole body into an empty buffer, and refuses one that is too long or too slow.
pub(crate) async fn read_body(
    body: Body,
    mut buffer: Vec<u8>,
    limit: BodyLimit,
) -> Result<Vec<u8>, Problem> {
    buffer.reserve_exact(limit.max_length_of(&body)?);
    let started = Instant::now();
    let mut chunks = body.into_data_stream();

    loop {
        let deadline = next_chunk_deadline(started, buffer.len());
        let chunk = match timeout_at(deadline, chunks.next()).await {
            Ok(Some(Ok(chunk))) => chunk,
            Ok(Some(Err(_))) => return Err(Problem::malformed("the body was cut off")),
            Ok(None) => return Ok(buffer),
            Err(_) => return Err(too_slow()),
        };
        if buffer.len() + chunk.len() > limit.bytes {
            return Err(limit.exceeded());
        }
        buffer.extend_from_slice(&chunk);
    }
}

/// Each byte that has come earns the client some time. It cannot save that up for one long pause.
fn next_chunk_deadline(started: Instant, bytes_read: usize) -> Instant {
    let earned = Duration::from_secs_f64(bytes_read as f64 / MIN_BYTES_PER_SECOND);
    let earned_until = started + earned.min(MAX_UPLOAD_TIME);
    Instant::now().min(earned_until) + MAX_PAUSE
}

fn too_slow() -> Problem {
    let detail = "the body came too slowly; nothing was changed";
    Problem::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", detail)
}

pub(crate) async fn json_bytes(body: Body) -> Result<Vec<u8>, Problem> {
    read_body(body, Vec::new(), JSON_LIMIT).await
}

/// Reads a body that must be a JSON object. An empty body is an object with no fields.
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

/// Deserialises a body, and validates it.
pub fn valid<T: DeserializeOwned + Validate<Context = ()>>(body: &Value) -> Result<T, Problem> {
    let value: T = serde_path_to_error::deserialize(body)
        .map_err(|error| deserialization_problem(error.path(), error.inner()))?;
    value.validate().map_err(validation_problem)?;
    Ok(value)
}

fn validation_problem(report: garde::Report) -> Problem {
    let errors = report
        .iter()
        .map(|(path, error)| FieldError::new(camel_case(&path.to_string()), error.message()));
    Problem::invalid("invalid_value", errors.collect())
}

/// garde names a field as Rust does, and the caller knows it by its JSON name.
fn camel_case(path: &str) -> String {
    let mut words = path.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        let (initial, rest) = word.split_at(1);
        name += &initial.to_uppercase();
        name += rest;
    }
    name
}

/// serde's errors have no kinds, so only its wording shows a missing or an unknown field.
fn deserialization_problem(path: &Path, error: &dyn std::fmt::Display) -> Problem {
    let message = error.to_string();
    let code = if message.starts_with("unknown field") {
        "unknown_field"
    } else {
        "invalid_value"
    };

    let missing_field = message
        .strip_prefix("missing field `")
        .and_then(|rest| rest.strip_suffix('`'));
    let error = match missing_field {
        // The path is that of the object which lacks the field.
        Some(field) => FieldError::required(
            format!("{path}.{field}").trim_start_matches('.'),
            "is required",
        ),
        None => FieldError::new(path.to_string(), message),
    };
    Problem::invalid(code, vec![error])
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
    check_parameters(query)?;
    let deserializer =
        serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(deserializer)
        .map_err(|error| deserialization_problem(error.path(), error.inner()))
}

/// As [`query`], where the parameters in `others` are read apart.
pub(crate) fn query_without<T: DeserializeOwned>(
    whole: &str,
    others: &[&str],
) -> Result<T, Problem> {
    query(&remove_parameters(whole, others))
}

fn remove_parameters(query: &str, names: &[&str]) -> String {
    let kept = form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| !names.contains(&name.as_ref()));
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(kept)
        .finish()
}

fn check_parameters(query: &str) -> Result<(), Problem> {
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        // A list of ids has a limit of its own.
        let is_id_list = name == "ids" || name.ends_with("Ids");
        let is_too_long = !is_id_list && value.chars().count() > MAX_PARAMETER_CHARS;

        if is_too_long || value.contains('\0') {
            let message = format!("must be at most {MAX_PARAMETER_CHARS} characters, with no NUL");
            let error = FieldError::new(name, message);
            return Err(Problem::invalid("invalid_value", vec![error]));
        }
    }
    Ok(())
}
