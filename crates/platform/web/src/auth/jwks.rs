//! An identity provider's signing keys, kept fresh as it rotates them.
//!
//! The keys are fetched when a token needs them: at the first token, when they have grown old, and
//! when a token names a key that is not among them. If a fetch fails, the keys in hand stay in use,
//! so an outage of the provider locks nobody out.

use std::{
    sync::{PoisonError, RwLock},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use axum::http::StatusCode;
use http_server::{http_url, is_https_downgrade};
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
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(1);

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

/// Where the keys are.
pub(super) enum KeySource {
    Url(Url),

    /// At the `jwks_uri` of the provider's OIDC discovery document.
    Discovery {
        issuer: String,
        document: Url,
    },
}

impl KeySource {
    pub fn discovery(issuer: &str) -> anyhow::Result<Self> {
        let base = issuer.trim_end_matches('/');
        let document =
            http_url(&format!("{base}/.well-known/openid-configuration")).map_err(|_| {
                anyhow!(
                    "JWT_ISSUER must be the provider's URL for OIDC discovery; \
                 if it is only a name, set JWT_SECRET or JWT_JWKS_URL"
                )
            })?;
        Ok(Self::Discovery {
            issuer: issuer.to_owned(),
            document,
        })
    }

    fn setting(&self) -> &'static str {
        match self {
            Self::Url(_) => "JWT_JWKS_URL",
            Self::Discovery { .. } => "JWT_ISSUER",
        }
    }
}

struct SigningKey {
    id: Option<String>,
    key: DecodingKey,
}

impl SigningKey {
    /// `None` for a key that is for encryption, or of a kind that is not known here.
    fn parse(json: Value) -> Option<Self> {
        let jwk = Jwk::deserialize(json).ok()?;
        if jwk.common.public_key_use == Some(PublicKeyUse::Encryption) {
            return None;
        }
        let key = DecodingKey::from_jwk(&jwk).ok()?;
        Some(Self {
            id: jwk.common.key_id,
            key,
        })
    }
}

struct CachedKeys {
    keys: Vec<SigningKey>,
    checked_at: Instant,
}

impl CachedKeys {
    /// A token that names no key can use a set's only key.
    fn find(&self, id: Option<&str>) -> Option<DecodingKey> {
        let found = match (id, self.keys.as_slice()) {
            (Some(id), keys) => keys.iter().find(|key| key.id.as_deref() == Some(id))?,
            (None, [only]) => only,
            (None, _) => return None,
        };
        Some(found.key.clone())
    }
}

pub(super) struct KeySet {
    source: KeySource,
    client: reqwest::Client,

    /// `None` until a fetch has succeeded.
    cache: RwLock<Option<CachedKeys>>,

    /// It stays locked during a fetch.
    last_attempt: Mutex<Option<Instant>>,
}

impl KeySet {
    pub fn new(source: KeySource, client: reqwest::Client) -> Self {
        Self {
            source,
            client,
            cache: RwLock::default(),
            last_attempt: Mutex::default(),
        }
    }

    /// The key with that id, or `None` if the provider has no such key.
    pub async fn key(&self, id: Option<&str>) -> Result<Option<DecodingKey>, Problem> {
        if let Some(key) = self.fresh_key(id) {
            return Ok(Some(key));
        }

        self.refresh().await;
        match &*self.cache.read().unwrap_or_else(PoisonError::into_inner) {
            Some(cached) => Ok(cached.find(id)),
            None => Err(Problem::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "keys_unavailable",
                "the identity provider's keys cannot be fetched",
            )),
        }
    }

    fn fresh_key(&self, id: Option<&str>) -> Option<DecodingKey> {
        match &*self.cache.read().unwrap_or_else(PoisonError::into_inner) {
            Some(cached) if cached.checked_at.elapsed() < MAX_AGE => cached.find(id),
            _ => None,
        }
    }

    /// Callers that wait together share one fetch.
    async fn refresh(&self) {
        let asked_at = Instant::now();
        let mut last_attempt = self.last_attempt.lock().await;
        match *last_attempt {
            Some(attempt) if attempt >= asked_at => return,
            Some(attempt) => sleep_until(attempt + MIN_FETCH_INTERVAL).await,
            None => {}
        }
        *last_attempt = Some(Instant::now());

        let fetched = self.fetch().await;
        let checked_at = Instant::now();
        let mut cache = self.cache.write().unwrap_or_else(PoisonError::into_inner);
        match fetched {
            Ok(keys) => *cache = Some(CachedKeys { keys, checked_at }),
            Err(error) => {
                let error = format!("{error:#}");
                tracing::warn!(error, "cannot fetch the keys at {}", self.source.setting());

                // Otherwise every request would wait for the provider until it is back.
                if let Some(cached) = &mut *cache {
                    cached.checked_at = checked_at;
                }
            }
        }
    }

    async fn fetch(&self) -> anyhow::Result<Vec<SigningKey>> {
        #[derive(Deserialize)]
        struct Published {
            keys: Vec<Value>,
        }

        let url = match &self.source {
            KeySource::Url(url) => url.clone(),
            KeySource::Discovery { issuer, document } => self.discover(issuer, document).await?,
        };
        let published: Published = self.get(&url).await?;
        Ok(published
            .keys
            .into_iter()
            .filter_map(SigningKey::parse)
            .collect())
    }

    /// The document is read anew for each fetch, since a provider may move its keys.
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

        let keys_url = Url::parse(&provider.jwks_uri).context("its jwks_uri")?;
        ensure!(
            !is_https_downgrade(document, &keys_url),
            "its jwks_uri is not HTTPS"
        );
        Ok(keys_url)
    }

    /// The error is logged, so it leaves out the URL, which may hold a secret.
    async fn get<T: DeserializeOwned>(&self, url: &Url) -> reqwest::Result<T> {
        let request = self.client.get(url.clone()).timeout(FETCH_TIMEOUT);
        let reading = async { request.send().await?.error_for_status()?.json().await };
        reading.await.map_err(reqwest::Error::without_url)
    }
}
