//! What all requests share.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use chrono_tz::Tz;
use http_server::{AuthMode, http_url};
use url::Url;

use crate::{
    cookies::{Cookies, Scheme},
    services::Services,
    settings::{Settings, non_empty},
    sign_in::{Provider, SessionCache},
};

/// Only `open` mode works with no secret. Everyone has every role there, so a known key gives
/// nothing away.
const OPEN_MODE_SECRET: &str = "the desk has no SESSION_SECRET in open mode";

const MIN_SECRET_BYTES: usize = 32;

pub enum SignInMode {
    /// Nobody signs in, and everyone has every role.
    Open,

    /// `AUTH_MODE` is `jwt`, but these settings are missing. Every page says so.
    Unconfigured(Vec<&'static str>),

    /// Users sign in at this OpenID Connect provider.
    Oidc(Box<Provider>),
}

pub struct AppState {
    pub services: Services,
    pub zone: Tz,
    pub public_url: Option<Url>,
    pub sign_in_mode: SignInMode,
    pub cookies: Cookies,

    /// For the import presets, which must outlast a restart even with no `SESSION_SECRET`.
    pub persistent_cookies: Arc<Cookies>,

    pub sessions: SessionCache,
}

fn optional_url(name: &str, setting: &Option<String>) -> Result<Option<Url>> {
    let Some(text) = non_empty(setting) else {
        return Ok(None);
    };
    let url = http_url(text).map_err(|message| anyhow!("{name}: {message}"))?;
    Ok(Some(url))
}

fn sign_in_mode(settings: &Settings, public_url: Option<&Url>) -> Result<SignInMode> {
    if settings.auth_mode == AuthMode::Open {
        tracing::warn!("AUTH_MODE is open: nobody signs in, and everyone has every role");
        return Ok(SignInMode::Open);
    }

    let sign_in = &settings.sign_in;
    let issuer = non_empty(&sign_in.oidc_issuer);
    let client_id = non_empty(&sign_in.oidc_client_id);
    let has_secret = non_empty(&sign_in.session_secret).is_some();
    if let Some(public_url) = public_url
        && let Some(issuer) = issuer
        && let Some(client_id) = client_id
        && has_secret
    {
        let provider = Provider::new(public_url, issuer, client_id, sign_in)?;
        return Ok(SignInMode::Oidc(Box::new(provider)));
    }

    let mut missing = Vec::new();
    if public_url.is_none() {
        missing.push("PUBLIC_URL");
    }

    if issuer.is_none() {
        missing.push("OIDC_ISSUER");
    }

    if client_id.is_none() {
        missing.push("OIDC_CLIENT_ID");
    }

    if !has_secret {
        missing.push("SESSION_SECRET");
    }

    tracing::warn!("nobody can sign in without {}", missing.join(", "));
    Ok(SignInMode::Unconfigured(missing))
}

impl AppState {
    pub fn new(settings: &Settings) -> Result<Arc<Self>> {
        let proxy = optional_url("SERVICE_PROXY", &settings.service_proxy)?;
        let http = client::http_client_through(proxy)?;

        let public_url = optional_url("PUBLIC_URL", &settings.sign_in.public_url)?;
        ensure!(
            public_url.as_ref().is_none_or(|url| url.path() == "/"),
            "PUBLIC_URL: give the desk a host of its own, with no path"
        );

        let secret = non_empty(&settings.sign_in.session_secret);
        ensure!(
            secret.is_none_or(|secret| secret.len() >= MIN_SECRET_BYTES),
            "SESSION_SECRET must have at least 32 bytes"
        );

        // The issuer is only checked here. It is used exactly as it was written.
        optional_url("OIDC_ISSUER", &settings.sign_in.oidc_issuer)?;
        let sign_in_mode = sign_in_mode(settings, public_url.as_ref())?;

        let mut service_urls = vec![
            settings.employee_url.clone(),
            settings.recruitment_url.clone(),
            settings.asset_url.clone(),
        ];

        service_urls.extend(optional_url("INTEGRATION_URL", &settings.integration_url)?);

        let scheme = match &public_url {
            Some(url) if url.scheme() == "https" => Scheme::Https,
            _ => Scheme::Http,
        };
        let persistent_secret = secret.unwrap_or(OPEN_MODE_SECRET);
        Ok(Arc::new(Self {
            services: Services::new(service_urls, &http),
            zone: settings.time_zone,
            public_url,
            sign_in_mode,
            cookies: Cookies::new(secret, scheme),
            persistent_cookies: Arc::new(Cookies::new(Some(persistent_secret), scheme)),
            sessions: SessionCache::default(),
        }))
    }

    /// The identity provider, if users sign in.
    pub fn provider(&self) -> Option<&Provider> {
        match &self.sign_in_mode {
            SignInMode::Oidc(provider) => Some(provider),
            SignInMode::Open | SignInMode::Unconfigured(_) => None,
        }
    }
}
