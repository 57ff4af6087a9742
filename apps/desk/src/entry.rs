//! What a request brings: its query, and the fields of a form that was posted.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{
    body::{Body, to_bytes},
    extract::{FromRequestParts, Request},
    http::{Method, StatusCode, header, request::Parts},
};
use serde_json::Value;

use url::form_urlencoded;
use uuid::Uuid;

use crate::{api::pairs, outcome::Stop, trouble::Trouble};

const MOST_BYTES: usize = 256 * 1024;
const PATIENCE: Duration = Duration::from_secs(20);

type Fields = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Entry {
    pub path: String,
    query: Arc<Fields>,
    pub posted: Option<Arc<Fields>>,
}

fn fields(encoded: &[u8]) -> Arc<Fields> {
    let pairs = form_urlencoded::parse(encoded);
    Arc::new(
        pairs
            .map(|(name, value)| (name.into_owned(), trimmed(&value)))
            .collect(),
    )
}

/// The services clean what they are sent. The desk only needs to know a field that looks empty as
/// blank.
fn trimmed(value: &str) -> String {
    if text_rules::clean(value).is_empty() {
        String::new()
    } else {
        value.trim().replace("\r\n", "\n")
    }
}

/// A link of the desk's own, with those parameters that have a value.
pub fn link(path: &str, query: &Value) -> String {
    match serde_urlencoded::to_string(pairs(query)).unwrap_or_default() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

impl Entry {
    /// Reads a form's body, and leaves an upload's.
    pub async fn take(request: &mut Request) -> Result<Self, Trouble> {
        let kind = request
            .headers()
            .get(header::CONTENT_TYPE)
            .map_or(&[][..], |kind| kind.as_bytes());
        let posted = if request.method() == Method::POST && !kind.starts_with(b"multipart/") {
            let body = to_bytes(
                std::mem::replace(request.body_mut(), Body::empty()),
                MOST_BYTES,
            );
            let slow = |_| {
                Trouble::refusal(
                    StatusCode::REQUEST_TIMEOUT,
                    "the form came too slowly; go back and send it again",
                )
            };
            let large = |_| {
                Trouble::refusal(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    "the form is over 256 KiB; go back and shorten it",
                )
            };
            Some(fields(
                &tokio::time::timeout(PATIENCE, body)
                    .await
                    .map_err(slow)?
                    .map_err(large)?,
            ))
        } else {
            None
        };
        // Two slashes at the start would make a link to this page name another host.
        let path = format!("/{}", request.uri().path().trim_start_matches(['/', '\\']));
        Ok(Self {
            path,
            query: fields(request.uri().query().unwrap_or_default().as_bytes()),
            posted,
        })
    }

    /// A parameter of the query, or else nothing.
    pub fn asked(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    pub fn asked_id(&self, name: &str) -> Option<Uuid> {
        self.asked(name).parse().ok()
    }

    /// These parameters, as a query for a service.
    pub fn passed_on(&self, names: &[&str]) -> Value {
        names.iter().map(|name| (*name, self.asked(name))).collect()
    }

    pub fn sent(&self, name: &str) -> Option<&str> {
        self.posted.as_ref()?.get(name).map(String::as_str)
    }

    /// A field of the form, or else nothing.
    pub fn typed(&self, name: &str) -> &str {
        self.sent(name).unwrap_or_default()
    }

    /// This page's address.
    pub fn here(&self) -> String {
        link(&self.path, &serde_json::json!(*self.query))
    }

    /// The same, with one parameter changed.
    pub fn here_with(&self, name: &str, value: &str) -> String {
        let mut query = serde_json::json!(*self.query);
        query[name] = value.into();
        link(&self.path, &query)
    }

    /// The key under which this form's change is made once, however often it is sent.
    pub fn once(&self) -> Uuid {
        self.typed("once")
            .parse()
            .unwrap_or_else(|_| Uuid::now_v7())
    }
}

impl<S: Sync> FromRequestParts<S> for Entry {
    type Rejection = Stop;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Stop> {
        Ok(parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(Trouble::not_found)?)
    }
}
