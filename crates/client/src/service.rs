//! Calling a service, and telling its refusals from its absence.

use std::{fmt, time::Duration};

use anyhow::{Context, Result};
use reqwest::{Method, Proxy, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(15);

/// An HTTP client that trusts the system's certificates, and calls the services directly.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    http_client_through(None)
}

/// As [`http_client`], but through a proxy if one is given.
///
/// `HTTP_PROXY` and the like never count: they name the way to the internet, and that proxy would
/// see every token.
pub fn http_client_through(proxy: Option<Url>) -> reqwest::Result<reqwest::Client> {
    #[allow(
        deprecated,
        reason = "the services are built with ring, and two providers would clash"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT);
    match proxy {
        Some(proxy) => builder.proxy(Proxy::all(proxy)?).build(),
        None => builder.no_proxy().build(),
    }
}

/// A service gave no answer, or said that it cannot work now.
#[derive(Debug)]
pub struct Unreachable(String);

impl fmt::Display for Unreachable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A service's problem document.
#[derive(Debug)]
pub struct Refusal {
    service: String,
    about_tokens: Option<&'static str>,
    pub status: StatusCode,
    pub problem: Value,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let detail = match self.problem["detail"].as_str() {
            Some(detail) if self.status == StatusCode::UNAUTHORIZED => {
                self.about_tokens.unwrap_or(detail)
            }
            detail => detail.unwrap_or("it gave no reason"),
        };
        write!(
            formatter,
            "{} answered {}: {detail}",
            self.service, self.status
        )
    }
}

/// One service, as one caller sees it.
#[derive(Clone)]
pub struct Service {
    pub name: String,
    pub url: Url,
    pub token: Option<String>,
    /// For `open` mode.
    pub tenant: Option<i64>,
    /// Whether calls are about the tenant's sample data, and not its real records.
    pub is_sample: bool,
    pub http: reqwest::Client,
    /// What to tell a user whose token is missing or refused.
    pub about_tokens: Option<&'static str>,
}

impl Service {
    pub fn new(name: String, url: Url, http: reqwest::Client) -> Self {
        Self {
            name,
            url,
            token: None,
            tenant: None,
            is_sample: false,
            http,
            about_tokens: None,
        }
    }

    /// Each of `segments` is escaped, so that users' text stays one segment.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        let request = self
            .tenant
            .iter()
            .fold(self.http.request(method, url), |request, id| {
                request.header("x-tenant-id", *id)
            });
        let request = if self.is_sample {
            request.header("x-sample-data", "true")
        } else {
            request
        };
        self.token
            .iter()
            .fold(request, |request, token| request.bearer_auth(token.trim()))
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let origin = self.url.origin().ascii_serialization();
        let unreachable = || Unreachable(format!("{} does not answer at {origin}", self.name));
        let response = request
            .send()
            .await
            .map_err(reqwest::Error::without_url)
            .with_context(unreachable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let problem = response.json().await.unwrap_or_default();
        let refusal = Refusal {
            service: self.name.clone(),
            about_tokens: self.about_tokens,
            status,
            problem,
        };
        Err(match status.as_u16() {
            503 if refusal.problem["code"] == "busy" => anyhow::Error::msg(refusal),
            502..=504 => anyhow::Error::msg(Unreachable(refusal.to_string())),
            _ => anyhow::Error::msg(refusal),
        })
    }

    pub async fn json(&self, request: RequestBuilder) -> Result<Value> {
        let body = self
            .send(request)
            .await?
            .bytes()
            .await
            .map_err(reqwest::Error::without_url);
        let body =
            body.with_context(|| Unreachable(format!("the answer of {} broke off", self.name)))?;
        serde_json::from_slice(&body)
            .with_context(|| format!("the answer of {} is not JSON", self.name))
    }

    pub async fn get(&self, segments: &[&str], query: &[(&str, String)]) -> Result<Value> {
        self.json(
            self.request(Method::GET, segments)
                .query(query)
                .timeout(READ_TIMEOUT),
        )
        .await
    }

    pub async fn post(&self, segments: &[&str], body: &Value) -> Result<Value> {
        self.json(self.request(Method::POST, segments).json(body))
            .await
    }
}

pub fn is_not_found(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| refusal.status == StatusCode::NOT_FOUND)
}

pub fn is_busy(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| refusal.problem["code"] == "busy")
}

pub fn is_unknown_route(error: &anyhow::Error) -> bool {
    let is_about_a_record = |detail: &str| !detail.contains("no such route");
    error.downcast_ref::<Refusal>().is_some_and(|refusal| {
        !refusal.problem["detail"]
            .as_str()
            .is_some_and(is_about_a_record)
    })
}
