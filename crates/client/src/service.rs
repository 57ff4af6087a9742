//! Calling a service, and telling its refusals from its absence.

use std::time::Duration;

use reqwest::{Method, Proxy, RequestBuilder, Response, StatusCode, Url};
use serde::{Serialize, de::DeserializeOwned};

use crate::error::{Error, ErrorResponse};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(15);

/// An HTTP client that trusts the system's certificates, and calls the services directly.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    http_client_through(None)
}

/// As [`http_client`], but through a proxy if one is given.
///
/// `HTTP_PROXY` and the like are ignored. They name the way to the internet, and that proxy would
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
    pub token_advice: Option<&'static str>,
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
            token_advice: None,
        }
    }

    /// Each of `segments` is escaped, so that users' text stays one segment.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }

        let mut request = self.http.request(method, url);
        if let Some(tenant) = self.tenant {
            request = request.header("x-tenant-id", tenant);
        }
        if self.is_sample {
            request = request.header("x-sample-data", "true");
        }
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.trim());
        }
        request
    }

    /// Sends a request. Any status but a success is an error.
    pub async fn execute(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = request.send().await.map_err(|cause| {
            let origin = self.url.origin().ascii_serialization();
            Error::unreachable(format!("{} does not answer at {origin}", self.name), cause)
        })?;

        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let response = ErrorResponse::new(status, response.json().await.unwrap_or_default());
        Err(Error::from_response(self.describe(&response), response))
    }

    /// Sends a request, and reads the JSON of its answer.
    pub async fn execute_json<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<T, Error> {
        let response = self.execute(request).await?;
        let body = response.bytes().await.map_err(|cause| {
            Error::unreachable(format!("the answer of {} broke off", self.name), cause)
        })?;
        serde_json::from_slice(&body).map_err(|cause| Error::invalid_answer(&self.name, cause))
    }

    pub async fn get_json<T: DeserializeOwned>(&self, segments: &[&str]) -> Result<T, Error> {
        let request = self.request(Method::GET, segments);
        self.execute_json(request.timeout(READ_TIMEOUT)).await
    }

    pub async fn get_json_with<T: DeserializeOwned>(
        &self,
        segments: &[&str],
        query: &(impl Serialize + ?Sized),
    ) -> Result<T, Error> {
        let request = self.request(Method::GET, segments).query(query);
        self.execute_json(request.timeout(READ_TIMEOUT)).await
    }

    /// It has no time limit, since a repair may take minutes.
    pub async fn post_json<T: DeserializeOwned>(
        &self,
        segments: &[&str],
        body: &impl Serialize,
    ) -> Result<T, Error> {
        let request = self.request(Method::POST, segments).json(body);
        self.execute_json(request).await
    }

    fn describe(&self, response: &ErrorResponse) -> String {
        // A proxy's JSON may have a `detail` too, though it is no problem document.
        let reason = match (response.body["detail"].as_str(), self.token_advice) {
            (None, _) => "it gave no reason",
            (Some(_), Some(advice)) if response.status == StatusCode::UNAUTHORIZED => advice,
            (Some(detail), _) => detail,
        };
        format!("{} answered {}: {reason}", self.name, response.status)
    }
}
