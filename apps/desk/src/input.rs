//! What a request brings: its path, its query, and the fields of a posted form.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{
    body::{Body, to_bytes},
    extract::{FromRequestParts, Path, Request},
    http::{Method, StatusCode, header, request::Parts},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded;
use uuid::Uuid;

use crate::{api::query_pairs, error::PageError, response::EarlyResponse};

const MAX_BODY_BYTES: usize = 256 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(20);

type Fields = BTreeMap<String, String>;

/// The middleware reads it once, and a handler takes it as an extractor.
#[derive(Clone)]
pub struct RequestInput {
    pub path: String,
    query: Arc<Fields>,

    /// `None` unless a form was posted.
    pub form_fields: Option<Arc<Fields>>,
}

fn parse_fields(encoded: &[u8]) -> Arc<Fields> {
    let fields = form_urlencoded::parse(encoded)
        .map(|(name, value)| (name.into_owned(), trimmed(&value)))
        .collect();
    Arc::new(fields)
}

/// The services clean the text that they are sent. The desk only has to treat a field that looks
/// empty as blank.
fn trimmed(value: &str) -> String {
    if text_rules::clean(value).is_empty() {
        String::new()
    } else {
        value.trim().replace("\r\n", "\n")
    }
}

/// An address in the desk, with those parameters of `query` that have a value.
pub fn link(path: &str, query: &Value) -> String {
    let encoded = serde_urlencoded::to_string(query_pairs(query)).unwrap_or_default();
    if encoded.is_empty() {
        path.to_owned()
    } else {
        format!("{path}?{encoded}")
    }
}

/// Takes the body of a posted form out of the request. An upload's body is left for its handler.
async fn read_form(request: &mut Request) -> Result<Option<Arc<Fields>>, PageError> {
    let is_upload = request
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|content_type| content_type.as_bytes().starts_with(b"multipart/"));
    if request.method() != Method::POST || is_upload {
        return Ok(None);
    }

    let body = std::mem::replace(request.body_mut(), Body::empty());
    match tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(bytes)) => Ok(Some(parse_fields(&bytes))),
        Ok(Err(_)) => Err(PageError::refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the form is over 256 KiB; go back and shorten it",
        )),
        Err(_) => Err(PageError::refusal(
            StatusCode::REQUEST_TIMEOUT,
            "the form came too slowly; go back and send it again",
        )),
    }
}

impl RequestInput {
    pub async fn read(request: &mut Request) -> Result<Self, PageError> {
        let form_fields = read_form(request).await?;

        // Two slashes at the start would make a link to this page name another host.
        let path = format!("/{}", request.uri().path().trim_start_matches(['/', '\\']));
        let query = parse_fields(request.uri().query().unwrap_or_default().as_bytes());
        Ok(Self {
            path,
            query,
            form_fields,
        })
    }

    /// A parameter of the query. One that is absent is empty.
    pub fn param(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    /// A parameter of the query, or `default` if it is absent or empty.
    pub fn param_or<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        match self.param(name) {
            "" => default,
            value => value,
        }
    }

    pub fn id_param(&self, name: &str) -> Option<Uuid> {
        self.param(name).parse().ok()
    }

    /// These parameters, as a query for a service. The service checks their values.
    pub fn params_as_query(&self, names: &[&str]) -> Value {
        names.iter().map(|name| (*name, self.param(name))).collect()
    }

    /// Whether the request posts a form.
    pub fn is_posted(&self) -> bool {
        self.form_fields.is_some()
    }

    pub fn optional_field(&self, name: &str) -> Option<&str> {
        self.form_fields.as_ref()?.get(name).map(String::as_str)
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.optional_field(name).is_some()
    }

    /// A field of the form. One that is absent is empty.
    pub fn field(&self, name: &str) -> &str {
        self.optional_field(name).unwrap_or_default()
    }

    /// This page's path and query.
    pub fn url(&self) -> String {
        link(&self.path, &json!(*self.query))
    }

    /// This page's path and query, with one parameter changed.
    pub fn url_with(&self, name: &str, value: &str) -> String {
        let mut query = json!(*self.query);
        query[name] = value.into();
        link(&self.path, &query)
    }

    /// The key under which the form's change is made once, however often the form is sent.
    pub fn idempotency_key(&self) -> Uuid {
        self.field("once")
            .parse()
            .unwrap_or_else(|_| Uuid::now_v7())
    }

    /// The key for another call that the same form makes.
    pub fn idempotency_key_for(&self, call: &str) -> String {
        format!("{}-{call}", self.idempotency_key())
    }
}

/// A value that a middleware has added to the request.
pub fn extension<T: Clone + Send + Sync + 'static>(parts: &Parts) -> Result<T, EarlyResponse> {
    match parts.extensions.get::<T>() {
        Some(value) => Ok(value.clone()),
        None => Err(PageError::not_found().into()),
    }
}

impl<S: Sync> FromRequestParts<S> for RequestInput {
    type Rejection = EarlyResponse;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, EarlyResponse> {
        extension(parts)
    }
}

/// Like axum's `Path`, but a parameter that cannot be parsed leads to the page "Not found".
pub struct PathParams<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for PathParams<T> {
    type Rejection = EarlyResponse;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, EarlyResponse> {
        match Path::from_request_parts(parts, state).await {
            Ok(Path(params)) => Ok(Self(params)),
            Err(_) => Err(PageError::not_found().into()),
        }
    }
}
