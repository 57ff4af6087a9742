//! Where the services are, and calling them.

use std::{fmt, time::Duration};

use anyhow::{Context, Result};
use clap::Args;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(15);
const NAMES: [&str; 4] = ["employee", "recruitment", "asset", INTEGRATION];
const INTEGRATION: &str = "integration";
const USUAL_INTEGRATION_URL: &str = "http://127.0.0.1:8090";

/// An HTTP client that trusts the system's certificates.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    #[allow(deprecated, reason = "the services are built with ring, and two providers would clash")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).build()
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Only this service: employee, recruitment, asset, integration, or any service's URL. May be repeated
    #[arg(long, short, global = true, value_parser = name_or_url)]
    service: Vec<String>,
    #[arg(long, env, global = true, default_value = "http://127.0.0.1:8081", value_parser = http_url, value_name = "URL")]
    employee_url: Url,
    #[arg(long, env, global = true, default_value = "http://127.0.0.1:8082", value_parser = http_url, value_name = "URL")]
    recruitment_url: Url,
    #[arg(long, env, global = true, default_value = "http://127.0.0.1:8083", value_parser = http_url, value_name = "URL")]
    asset_url: Url,
    /// The optional integration service. Commands that ask every service include it only if this is set; those that need it try http://127.0.0.1:8090
    #[arg(long, env, global = true, value_parser = http_url_or_nothing, value_name = "URL")]
    integration_url: Option<String>,
    /// A bearer token, for services in `jwt` mode
    #[arg(long, env = "STAFFCTL_TOKEN", global = true, hide_env_values = true)]
    token: Option<String>,
    /// The tenant in `open` mode, and of a token that is minted
    #[arg(long, global = true, value_parser = clap::value_parser!(i64).range(1..))]
    pub tenant: Option<i64>,
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL that starts with http:// or https://")
}

fn http_url_or_nothing(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Ok(String::new()) } else { http_url(text).map(Into::into) }
}

fn name_or_url(text: &str) -> Result<String, &'static str> {
    let name = Some(text.trim_end_matches("-service")).filter(|name| NAMES.contains(name));
    name.or(http_url(text).ok().map(|_| text))
        .map(Into::into)
        .ok_or("expected employee, recruitment, asset, integration or a URL")
}

impl Connection {
    fn integration_url(&self) -> Option<&str> {
        self.integration_url.as_deref().filter(|url| !url.is_empty())
    }

    pub fn service(&self, name: &str) -> Result<Service> {
        let integration_url = Url::parse(self.integration_url().unwrap_or(USUAL_INTEGRATION_URL))?;
        let urls = [&self.employee_url, &self.recruitment_url, &self.asset_url, &integration_url];
        let (name, url) = match NAMES.iter().zip(urls).find(|(known, _)| **known == name) {
            Some((_, url)) => (format!("{name}-service"), url.clone()),
            None => Url::parse(name).map(|url| (url.origin().ascii_serialization(), url))?,
        };
        let token = self.token.clone().filter(|token| !token.is_empty());
        Ok(Service { name, url, token, tenant: self.tenant, http: http_client()? })
    }

    /// The services that `--service` names, or else all that the installation has.
    pub fn chosen(&self) -> Result<Vec<Service>> {
        self.chosen_or(&Vec::from_iter(
            NAMES.into_iter().filter(|name| *name != INTEGRATION || self.integration_url().is_some()),
        ))
    }

    /// The integration service, or the one that `--service` names in its place.
    pub fn integration(&self) -> Result<Service> {
        self.service(self.service.last().map_or(INTEGRATION, String::as_str))
    }

    pub fn chosen_or(&self, usual: &[&str]) -> Result<Vec<Service>> {
        let named: Vec<&str> = self.service.iter().map(String::as_str).collect();
        if named.is_empty() { usual } else { &named }.iter().map(|name| self.service(name)).collect()
    }
}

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
    pub status: StatusCode,
    pub problem: Value,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let detail = match self.problem["detail"].as_str() {
            Some(_) if self.status == StatusCode::UNAUTHORIZED => "it needs a valid token in --token or STAFFCTL_TOKEN",
            detail => detail.unwrap_or("it gave no reason"),
        };
        write!(formatter, "{} answered {}: {detail}", self.service, self.status)
    }
}

pub struct Service {
    pub name: String,
    url: Url,
    token: Option<String>,
    tenant: Option<i64>,
    http: reqwest::Client,
}

impl Service {
    /// Each of `segments` is escaped, so that users' text stays one segment.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        let request =
            self.tenant.iter().fold(self.http.request(method, url), |request, id| request.header("x-tenant-id", *id));
        self.token.iter().fold(request, |request, token| request.bearer_auth(token.trim()))
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let origin = self.url.origin().ascii_serialization();
        let unreachable = || Unreachable(format!("{} does not answer at {origin}", self.name));
        let response = request.send().await.map_err(reqwest::Error::without_url).with_context(unreachable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let refusal =
            Refusal { service: self.name.clone(), status, problem: response.json().await.unwrap_or_default() };
        Err(match status.as_u16() {
            503 if refusal.problem["code"] == "busy" => anyhow::Error::msg(refusal),
            502..=504 => anyhow::Error::msg(Unreachable(refusal.to_string())),
            _ => anyhow::Error::msg(refusal),
        })
    }

    pub async fn json(&self, request: RequestBuilder) -> Result<Value> {
        let body = self.send(request).await?.bytes().await.map_err(reqwest::Error::without_url);
        let body = body.with_context(|| Unreachable(format!("the answer of {} broke off", self.name)))?;
        serde_json::from_slice(&body).with_context(|| format!("the answer of {} is not JSON", self.name))
    }

    pub async fn get(&self, segments: &[&str], query: &[(&str, String)]) -> Result<Value> {
        self.json(self.request(Method::GET, segments).query(query).timeout(READ_TIMEOUT)).await
    }

    pub async fn post(&self, segments: &[&str], body: &Value) -> Result<Value> {
        self.json(self.request(Method::POST, segments).json(body)).await
    }
}

pub fn is_not_found(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.status == StatusCode::NOT_FOUND)
}

pub fn is_busy(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.problem["code"] == "busy")
}

pub fn is_unknown_route(error: &anyhow::Error) -> bool {
    let is_about_a_record = |detail: &str| !detail.contains("no such route");
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| !refusal.problem["detail"].as_str().is_some_and(is_about_a_record))
}
