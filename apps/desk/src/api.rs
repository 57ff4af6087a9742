//! Calling one service for a page.
//!
//! Every failure becomes a [`PageError`]. Once a service has failed to answer, the request's later
//! calls to it fail at once, so that a page waits for a dead service only one time.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use api_types::common::Page;
use axum::http::{Method, StatusCode};
use client::Service;
use reqwest::{RequestBuilder, Response};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    error::{PageError, Refusal},
    services::ServiceKind,
};

/// How long a page waits for a service that hangs.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// For changes and reports. It is just over the services' own limit.
const SLOW_CALL_TIMEOUT: Duration = Duration::from_secs(35);

const DEFAULT_PAGE_SIZE: usize = 25;

/// The most that a service gives in one call.
pub const MAX_PAGE_SIZE: usize = 500;

/// How many pages [`Api::all`] reads before it gives up.
const MAX_PAGES: usize = 10;

pub type ApiResult<T> = Result<T, PageError>;

/// One service, as one request of one user sees it.
#[derive(Clone, Copy)]
pub struct Api<'a> {
    pub kind: ServiceKind,

    /// `None` if the installation does not have this service.
    pub service: Option<&'a Service>,

    /// Whether the service has failed to answer during this request.
    pub is_down: &'a AtomicBool,
}

/// The parameters in a JSON object, without the null and the empty ones.
pub fn query_pairs(query: &Value) -> Vec<(&str, String)> {
    let mut pairs = Vec::new();
    for (name, value) in query.as_object().into_iter().flatten() {
        match value {
            Value::Null => {}
            Value::String(text) if text.is_empty() => {}
            Value::String(text) => pairs.push((name.as_str(), text.clone())),
            other => pairs.push((name.as_str(), other.to_string())),
        }
    }
    pairs
}

/// The problem document in a failed call. A 500 does not count, since it refuses nothing.
fn refusal_in(error: &client::Error) -> Option<Refusal> {
    let response = error.refusal()?;
    if response.status == StatusCode::INTERNAL_SERVER_ERROR {
        return None;
    }

    let problem = response.problem.as_ref()?;
    Some(Refusal {
        status: response.status,
        code: problem.code.clone(),
        detail: problem.detail.clone(),
        errors: problem.errors.clone(),
    })
}

impl<'a> Api<'a> {
    pub fn service(self) -> ApiResult<&'a Service> {
        let detail = "this installation has no integration service: the desk’s INTEGRATION_URL is \
            not set";
        self.service
            .ok_or_else(|| PageError::refusal(StatusCode::NOT_FOUND, detail))
    }

    /// `path` is under `/api`. It must hold no text that a user has typed.
    pub fn request(self, method: Method, path: &str) -> ApiResult<RequestBuilder> {
        let is_slow_report = path.starts_with("reports/") && path != "reports/outstanding";
        let timeout = if method == Method::GET && !is_slow_report {
            READ_TIMEOUT
        } else {
            SLOW_CALL_TIMEOUT
        };

        let mut segments = vec!["api"];
        segments.extend(path.split('/'));
        Ok(self.service()?.request(method, &segments).timeout(timeout))
    }

    pub async fn send(self, request: RequestBuilder) -> ApiResult<Response> {
        if self.is_down.load(Ordering::Relaxed) {
            return Err(PageError::Unavailable(self.kind));
        }

        let response = self.service()?.execute(request).await;
        response.map_err(|error| self.page_error(error))
    }

    /// Sends the request and parses the answer. An answer with no content reads as `null`.
    pub async fn read<T: DeserializeOwned>(self, request: RequestBuilder) -> ApiResult<T> {
        let response = self.send(request).await?;
        let body = if response.status() == StatusCode::NO_CONTENT {
            "null".into()
        } else {
            let bytes = response.bytes().await;
            bytes.map_err(|error| self.record_failure(&error.without_url().into()))?
        };

        // The parser's own message may quote a person's data, so it is not logged.
        serde_json::from_slice(&body).map_err(|_| {
            self.record_failure(&anyhow::anyhow!("its answer is not the one expected"))
        })
    }

    /// Converts a call's error. Unless it is a refusal, the service counts as down from here on.
    pub fn page_error(self, error: client::Error) -> PageError {
        match refusal_in(&error) {
            Some(refusal) => PageError::Refused(Box::new(refusal)),
            None => self.record_failure(&error.into()),
        }
    }

    fn record_failure(self, error: &anyhow::Error) -> PageError {
        let was_down = self.is_down.swap(true, Ordering::Relaxed);
        if !was_down {
            tracing::warn!(
                error = format!("{error:#}"),
                "a call to the {} service failed",
                self.kind
            );
            let peer = format!("{}-service", self.kind);
            metrics::counter!("desk_failed_calls_total", "peer" => peer).increment(1);
        }

        PageError::Unavailable(self.kind)
    }

    pub async fn get<T: DeserializeOwned>(self, path: &str) -> ApiResult<T> {
        self.read(self.request(Method::GET, path)?).await
    }

    pub async fn get_with<T: DeserializeOwned>(self, path: &str, query: &Value) -> ApiResult<T> {
        let request = self.request(Method::GET, path)?.query(&query_pairs(query));
        self.read(request).await
    }

    /// One page of a list. It has the default size unless the query has a `limit`.
    pub async fn list<T: DeserializeOwned>(
        self,
        path: &str,
        mut query: Value,
    ) -> ApiResult<Page<T>> {
        if query["limit"].is_null() {
            query["limit"] = json!(DEFAULT_PAGE_SIZE);
        }
        self.get_with(path, &query).await
    }

    /// A report, which is not paged.
    pub async fn report<T: DeserializeOwned>(self, name: &str, query: Value) -> ApiResult<T> {
        self.get_with(&format!("reports/{name}"), &query).await
    }

    /// All pages of a list that is expected to be short, such as one record's history.
    pub async fn all<T: DeserializeOwned>(self, path: &str, mut query: Value) -> ApiResult<Vec<T>> {
        let mut items = Vec::new();
        query["limit"] = json!(MAX_PAGE_SIZE);

        for _ in 0..MAX_PAGES {
            let page = self.list(path, query.clone()).await?;
            items.extend(page.items);
            let Some(cursor) = page.next_cursor else {
                return Ok(items);
            };
            query["cursor"] = json!(cursor);
        }

        Err(PageError::refusal(
            StatusCode::UNPROCESSABLE_ENTITY,
            "there are over 5,000 entries, too many to show here",
        ))
    }

    /// The service makes the change once, however often it is sent with the same key.
    pub async fn post<T: DeserializeOwned>(
        self,
        path: &str,
        idempotency_key: &str,
        body: &impl Serialize,
    ) -> ApiResult<T> {
        let request = self
            .request(Method::POST, path)?
            .header("idempotency-key", idempotency_key)
            .json(body);
        self.read(request).await
    }
}
