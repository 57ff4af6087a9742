//! The kinds of setting that the services and the desk share.

use clap::ValueEnum;
use url::Url;

use crate::hosts::AllowedHosts;

/// Whether callers must say who they are.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum AuthMode {
    Jwt,
    Open,
}

impl AuthMode {
    /// The only hosts to answer to, or `None` for any. With tokens no limit is needed, since
    /// another site's page has no token to send.
    pub fn hosts(self, allowed: &AllowedHosts, public_url: Option<&Url>) -> Option<AllowedHosts> {
        match self {
            Self::Jwt => None,
            Self::Open => Some(allowed.with_host_of(public_url)),
        }
    }
}

/// How log lines are written.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Reads a setting that must be an HTTP or HTTPS URL.
pub fn http_url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("expected a URL that starts with http:// or https://".into()),
    }
}
