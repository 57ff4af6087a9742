//! An identity provider's signing keys, kept fresh as it rotates them.

use std::{
    sync::{PoisonError, RwLock},
    time::Duration,
};

use anyhow::{Context, ensure};
use axum::http::StatusCode;
use http_server::is_https_downgrade;
use jsonwebtoken::{
    DecodingKey,
    jwk::{Jwk, PublicKeyUse},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until},
};
use url::Url;

use crate::problem::Problem;

/// A withdrawn key is trusted for at most this long, while the provider answers.
const MAX_AGE: Duration = Duration::from_secs(300);
/// Tokens with made-up key ids cannot make this service call the provider more often.
const MIN_PAUSE: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) enum Source {
    Keys(Url),
    Discovery { issuer: String, document: Url },
}

impl Source {
    pub fn discovery(issuer: &str) -> anyhow::Result<Self> {
        let document = Url::parse(&format!(
            "{}/.well-known/openid-configuration",
            issuer.trim_end_matches('/')
        ));
        let document = document.ok().filter(|url| matches!(url.scheme(), "http" | "https")).context(
            "JWT_ISSUER must be the provider's URL for OIDC discovery; if it is only a name, set JWT_SECRET or JWT_JWKS_URL",
        )?;
        Ok(Self::Discovery {
            issuer: issuer.to_owned(),
            document,
        })
    }

    fn setting(&self) -> &'static str {
        if matches!(self, Self::Keys(_)) {
            "JWT_JWKS_URL"
        } else {
            "JWT_ISSUER"
        }
    }
}

struct Fetched {
    keys: Vec<(Option<String>, DecodingKey)>,
    checked_at: Instant,
}

pub(super) struct KeySet {
    source: Source,
    client: reqwest::Client,
    fetched: RwLock<Option<Fetched>>,
    last_attempt: Mutex<Option<Instant>>,
}

impl KeySet {
    pub fn new(source: Source, client: reqwest::Client) -> Self {
        Self {
            source,
            client,
            fetched: RwLock::default(),
            last_attempt: Mutex::default(),
        }
    }

    /// The key with that id; a token that names none can use a set's only key.
    pub async fn key(&self, id: Option<&str>) -> Result<Option<DecodingKey>, Problem> {
        let find = |max_age: Duration| {
            let fetched = self.fetched.read().unwrap_or_else(PoisonError::into_inner);
            let keys = &fetched
                .as_ref()
                .filter(|fetched| fetched.checked_at.elapsed() < max_age)?
                .keys;
            let found = keys.iter().find(|(known, _)| {
                if id.is_some() {
                    known.as_deref() == id
                } else {
                    keys.len() == 1
                }
            });
            Some(found.map(|(_, key)| key.clone()))
        };
        if let Some(Some(key)) = find(MAX_AGE) {
            return Ok(Some(key));
        }
        self.refresh().await;
        find(Duration::MAX).ok_or_else(|| {
            Problem::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "keys_unavailable",
                "the identity provider's keys cannot be fetched",
            )
        })
    }

    /// Callers that wait together share one fetch. If it fails, the keys in hand stay in use.
    async fn refresh(&self) {
        let asked = Instant::now();
        let mut last_attempt = self.last_attempt.lock().await;
        match *last_attempt {
            Some(attempt) if attempt >= asked => return,
            Some(attempt) => sleep_until(attempt + MIN_PAUSE).await,
            None => {}
        }
        *last_attempt = Some(Instant::now());
        let answer = self.fetch().await;
        let mut fetched = self.fetched.write().unwrap_or_else(PoisonError::into_inner);
        let keys = answer.inspect_err(|error| {
            tracing::warn!(
                error = format!("{error:#}"),
                "cannot fetch the keys at {}",
                self.source.setting()
            )
        });
        let keys = keys
            .ok()
            .or_else(|| fetched.take().map(|fetched| fetched.keys));
        *fetched = keys.map(|keys| Fetched {
            keys,
            checked_at: Instant::now(),
        });
    }

    async fn get<T: DeserializeOwned>(&self, url: &Url) -> reqwest::Result<T> {
        let answer = async {
            self.client
                .get(url.clone())
                .timeout(FETCH_TIMEOUT)
                .send()
                .await?
                .error_for_status()?
                .json()
                .await
        };
        answer.await.map_err(reqwest::Error::without_url)
    }

    /// Asked anew for each fetch, since a provider may move its keys.
    async fn discover(&self, issuer: &str, document: &Url) -> anyhow::Result<Url> {
        #[derive(Deserialize)]
        struct Provider {
            issuer: String,
            jwks_uri: String,
        }
        let provider: Provider = self
            .get(document)
            .await
            .context("reading its /.well-known/openid-configuration")?;
        ensure!(
            provider.issuer == issuer,
            "the provider calls itself {:?}, and JWT_ISSUER must be exactly that",
            provider.issuer
        );
        let keys = Url::parse(&provider.jwks_uri).context("its jwks_uri")?;
        ensure!(
            !is_https_downgrade(document, &keys),
            "its jwks_uri is not HTTPS"
        );
        Ok(keys)
    }

    /// A key of a kind that is not known here leaves the others in use.
    async fn fetch(&self) -> anyhow::Result<Vec<(Option<String>, DecodingKey)>> {
        #[derive(Deserialize)]
        struct Published {
            keys: Vec<Value>,
        }
        let url = match &self.source {
            Source::Keys(url) => url.clone(),
            Source::Discovery { issuer, document } => self.discover(issuer, document).await?,
        };
        let known = self
            .get::<Published>(&url)
            .await?
            .keys
            .into_iter()
            .filter_map(|key| Jwk::deserialize(key).ok());
        let signing =
            known.filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        Ok(signing
            .filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)))
            .collect())
    }
}
