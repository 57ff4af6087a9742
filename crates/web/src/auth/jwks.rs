//! An identity provider's signing keys, kept fresh as it rotates them.

use std::{
    sync::{PoisonError, RwLock},
    time::Duration,
};

use axum::http::StatusCode;
use jsonwebtoken::{
    DecodingKey,
    jwk::{JwkSet, PublicKeyUse},
};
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

struct Fetched {
    keys: Vec<(Option<String>, DecodingKey)>,
    checked_at: Instant,
}

pub(super) struct KeySet {
    url: Url,
    client: reqwest::Client,
    fetched: RwLock<Option<Fetched>>,
    last_attempt: Mutex<Option<Instant>>,
}

impl KeySet {
    pub fn new(url: Url, client: reqwest::Client) -> Self {
        Self { url, client, fetched: RwLock::default(), last_attempt: Mutex::default() }
    }

    /// The key with that id; a token that names none can use a set's only key.
    pub async fn key(&self, id: Option<&str>) -> Result<Option<DecodingKey>, Problem> {
        let find = |max_age: Duration| {
            let fetched = self.fetched.read().unwrap_or_else(PoisonError::into_inner);
            let keys = &fetched.as_ref().filter(|fetched| fetched.checked_at.elapsed() < max_age)?.keys;
            let found =
                keys.iter().find(|(known, _)| if id.is_some() { known.as_deref() == id } else { keys.len() == 1 });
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
        let with_causes = |error: reqwest::Error| format!("{:#}", anyhow::Error::from(error.without_url()));
        let keys = answer
            .map_err(with_causes)
            .inspect_err(|error| tracing::warn!(error, "cannot fetch the keys at JWT_JWKS_URL"));
        let keys = keys.ok().or_else(|| fetched.take().map(|fetched| fetched.keys));
        *fetched = keys.map(|keys| Fetched { keys, checked_at: Instant::now() });
    }

    async fn fetch(&self) -> reqwest::Result<Vec<(Option<String>, DecodingKey)>> {
        let set: JwkSet =
            self.client.get(self.url.clone()).timeout(FETCH_TIMEOUT).send().await?.error_for_status()?.json().await?;
        let signing = set.keys.into_iter().filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        Ok(signing.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?))).collect())
    }
}
