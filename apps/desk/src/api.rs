//! Calling one service for a page.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use axum::http::{Method, StatusCode};
use client::{Service, records::Page};
use reqwest::{RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::trouble::{Refusal, Source, Trouble};

/// A page waits no longer for a service that hangs.
const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// Just over the services' own limit. Reports take it too.
const WRITE_TIMEOUT: Duration = Duration::from_secs(35);
const ROWS: usize = 25;
/// Of 500 items each.
const MOST_PAGES: usize = 10;

pub type Got<T> = Result<T, Trouble>;

#[derive(Clone, Copy)]
pub struct Api<'a> {
    pub source: Source,
    pub service: Option<&'a Service>,
    pub is_down: &'a AtomicBool,
}

/// A query's parameters, without the null and the empty ones.
pub fn pairs(query: &Value) -> Vec<(&str, String)> {
    let fields = query
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null() && *value != "");
    fields
        .map(|(name, value)| {
            (
                name.as_str(),
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from),
            )
        })
        .collect()
}

impl<'a> Api<'a> {
    pub fn service(self) -> Got<&'a Service> {
        let unset =
            "this installation has no integration service: the desk’s INTEGRATION_URL is not set";
        self.service
            .ok_or_else(|| Trouble::refusal(StatusCode::NOT_FOUND, unset))
    }

    /// `path` is under `/api`, and holds no text of a user's.
    pub fn request(self, method: Method, path: &str) -> Got<RequestBuilder> {
        let is_quick = method == Method::GET
            && (!path.starts_with("reports/") || path == "reports/outstanding");
        let segments: Vec<&str> = ["api"].into_iter().chain(path.split('/')).collect();
        Ok(self
            .service()?
            .request(method, &segments)
            .timeout(if is_quick {
                READ_TIMEOUT
            } else {
                WRITE_TIMEOUT
            }))
    }

    pub async fn send(self, request: RequestBuilder) -> Got<Response> {
        if self.is_down.load(Ordering::Relaxed) {
            return Err(Trouble::Down(self.source));
        }
        self.service()?
            .send(request)
            .await
            .map_err(|error| self.trouble(&error))
    }

    pub async fn read<T: DeserializeOwned>(self, request: RequestBuilder) -> Got<T> {
        let answer = self.send(request).await?;
        let body = if answer.status() == StatusCode::NO_CONTENT {
            Ok("null".into())
        } else {
            answer.bytes().await
        };
        let body = body.map_err(|error| self.trouble(&error.without_url().into()))?;
        // The parser's own words may quote a person's data.
        serde_json::from_slice(&body)
            .map_err(|_| self.trouble(&anyhow::anyhow!("its answer is not the one expected")))
    }

    pub fn trouble(self, error: &anyhow::Error) -> Trouble {
        if let Some(client::Refusal {
            status, problem, ..
        }) = error.downcast_ref()
            && let Some((code, detail)) = problem["code"].as_str().zip(problem["detail"].as_str())
            && *status != StatusCode::INTERNAL_SERVER_ERROR
        {
            let errors = serde_json::from_value(problem["errors"].clone()).unwrap_or_default();
            return Trouble::Refused(Box::new(Refusal {
                status: *status,
                code: code.into(),
                detail: detail.into(),
                errors,
            }));
        }
        if !self.is_down.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                error = format!("{error:#}"),
                "a call to the {} service failed",
                self.source
            );
            metrics::counter!("desk_failed_calls_total", "peer" => format!("{}-service", self.source)).increment(1);
        }
        Trouble::Down(self.source)
    }

    pub async fn get<T: DeserializeOwned>(self, path: &str) -> Got<T> {
        self.read(self.request(Method::GET, path)?).await
    }

    /// A page of a list, of the usual length unless the query has a `limit`.
    pub async fn list<T: DeserializeOwned>(self, path: &str, mut query: Value) -> Got<Page<T>> {
        if query["limit"].is_null() {
            query["limit"] = json!(ROWS);
        }
        self.read(self.request(Method::GET, path)?.query(&pairs(&query)))
            .await
    }

    /// A report, which comes whole.
    pub async fn report<T: DeserializeOwned>(self, name: &str, query: Value) -> Got<T> {
        self.read(
            self.request(Method::GET, &format!("reports/{name}"))?
                .query(&pairs(&query)),
        )
        .await
    }

    /// A list that is about one record, and so is short.
    pub async fn all<T: DeserializeOwned>(self, path: &str, mut query: Value) -> Got<Vec<T>> {
        let mut items = Vec::new();
        query["limit"] = json!(500);
        for _ in 0..MOST_PAGES {
            let page = self.list(path, query.clone()).await?;
            items.extend(page.items);
            let Some(cursor) = page.next_cursor else {
                return Ok(items);
            };
            query["cursor"] = json!(cursor);
        }
        Err(Trouble::refusal(
            StatusCode::UNPROCESSABLE_ENTITY,
            "there are over 5,000 entries, too many to show here",
        ))
    }

    /// Under the same `key`, it is done once.
    pub async fn post<T: DeserializeOwned>(self, path: &str, key: &str, body: &Value) -> Got<T> {
        self.read(
            self.request(Method::POST, path)?
                .header("idempotency-key", key)
                .json(body),
        )
        .await
    }
}
