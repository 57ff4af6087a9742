//! What all requests share.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use chrono_tz::Tz;
use client::Service;
use service_host::{AuthMode, http_url};
use url::Url;

use crate::{
    cookies::Cookies,
    settings::{Settings, given},
    sign_in::{Provider, Sessions},
    trouble::Source,
};

/// Only `open` mode works with no secret. Everyone has every role there, so a known key gives
/// nothing away.
const OPEN_MODE_SECRET: &str = "the desk has no SESSION_SECRET in open mode";

pub enum Door {
    Open,
    /// `jwt` mode, without these settings.
    Unset(Vec<&'static str>),
    Guarded(Box<Provider>),
}

pub struct Desk {
    /// In the order of [`Source::ALL`]. None has a token.
    services: Vec<Service>,
    pub zone: Tz,
    pub public_url: Option<Url>,
    pub door: Door,
    pub cookies: Cookies,
    /// For an import's remembered choices, which must outlast a restart even with no
    /// `SESSION_SECRET`.
    pub lasting_cookies: Arc<Cookies>,
    pub sessions: Sessions,
}

impl Desk {
    pub fn new(settings: &Settings) -> Result<Arc<Self>> {
        let url = |name: &str, setting: &Option<String>| {
            given(setting)
                .map(http_url)
                .transpose()
                .map_err(|message| anyhow!("{name}: {message}"))
        };
        let sign_in = &settings.sign_in;
        let http = client::http_client_through(url("SERVICE_PROXY", &settings.service_proxy)?)?;
        let public_url = url("PUBLIC_URL", &sign_in.public_url)?;
        let secret = given(&sign_in.session_secret);
        ensure!(
            public_url.iter().all(|url| url.path() == "/"),
            "PUBLIC_URL: give the desk a host of its own, with no path"
        );
        ensure!(
            secret.is_none_or(|secret| secret.len() >= 32),
            "SESSION_SECRET must have at least 32 bytes"
        );
        url("OIDC_ISSUER", &sign_in.oidc_issuer)?;

        let door = match (
            &public_url,
            given(&sign_in.oidc_issuer),
            given(&sign_in.oidc_client_id),
            secret,
        ) {
            _ if settings.auth_mode == AuthMode::Open => {
                tracing::warn!("AUTH_MODE is open: nobody signs in, and everyone has every role");
                Door::Open
            }
            (Some(public_url), Some(issuer), Some(client_id), Some(_)) => Door::Guarded(Box::new(
                Provider::new(public_url, issuer, client_id, sign_in)?,
            )),
            (public_url, issuer, client_id, secret) => {
                let needed = [
                    ("PUBLIC_URL", public_url.is_some()),
                    ("OIDC_ISSUER", issuer.is_some()),
                    ("OIDC_CLIENT_ID", client_id.is_some()),
                    ("SESSION_SECRET", secret.is_some()),
                ];
                let lacking: Vec<_> = needed
                    .into_iter()
                    .filter(|(_, is_set)| !is_set)
                    .map(|(name, _)| name)
                    .collect();
                tracing::warn!("nobody can sign in without {}", lacking.join(", "));
                Door::Unset(lacking)
            }
        };
        let urls = [
            &settings.employee_url,
            &settings.recruitment_url,
            &settings.asset_url,
        ]
        .map(Url::clone);
        let urls = urls
            .into_iter()
            .chain(url("INTEGRATION_URL", &settings.integration_url)?);
        let service = |(source, url): (Source, Url)| {
            Service::new(format!("{source}-service"), url, http.clone())
        };
        let is_secure = public_url
            .as_ref()
            .is_some_and(|url| url.scheme() == "https");
        Ok(Arc::new(Self {
            services: Source::ALL.into_iter().zip(urls).map(service).collect(),
            zone: settings.time_zone,
            cookies: Cookies::new(secret, is_secure),
            lasting_cookies: Arc::new(Cookies::new(secret.or(Some(OPEN_MODE_SECRET)), is_secure)),
            public_url,
            door,
            sessions: Sessions::default(),
        }))
    }

    /// The services that the installation has, as the bearer of this token sees them.
    pub fn services(&self, token: Option<&str>) -> Vec<Service> {
        self.services
            .iter()
            .map(|service| Service {
                token: token.map(String::from),
                ..service.clone()
            })
            .collect()
    }
}
