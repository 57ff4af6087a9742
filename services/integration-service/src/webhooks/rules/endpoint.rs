//! Registering and changing an endpoint. Its whole URL and its secrets are stored only encrypted.

use std::mem;

use api_types::values::{Note, patch_optional};
use chrono::{DateTime, TimeDelta, Utc};
use unit_of_work::{Aggregate, Announcement, Key, Result};
use url::Url;

use super::masked_url::masked;
use crate::{
    feed::rules::Pattern,
    webhooks::model::{PausedReason, Webhook, WebhookId},
};

/// The type of the event that a test sends. It is in no feed.
pub const TEST_EVENT: &str = "WebhookTested";

/// How long the previous secret still signs after a rotation.
const ROTATION_OVERLAP: TimeDelta = TimeDelta::hours(24);

/// A change is stored in the history under its variant's name.
#[derive(Debug)]
pub enum WebhookChange {
    Created,
    Updated,
    Paused,
    Resumed,
    SecretRotated,
    Replayed,
    Deleted,
}

/// The fields to change, once they are checked.
pub struct WebhookPatch {
    pub url: Option<Url>,
    pub event_types: Option<Vec<Pattern>>,
    pub description: Option<Option<Note>>,
}

impl Webhook {
    pub fn register(
        url: Url,
        event_types: Vec<Pattern>,
        description: Option<Note>,
        secret: &str,
        key: &Key,
    ) -> Result<(Self, WebhookChange)> {
        let mut webhook = Self {
            id: WebhookId::fresh(),
            ..Self::default()
        };
        webhook.encrypted_secret = webhook.encrypt_secret(secret, key)?;

        let details = WebhookPatch {
            url: Some(url),
            event_types: Some(event_types),
            description: Some(description),
        };
        webhook.update(details, key)?;
        Ok((webhook, WebhookChange::Created))
    }

    pub fn update(&mut self, changes: WebhookPatch, key: &Key) -> Result<WebhookChange> {
        if let Some(url) = changes.url {
            self.set_url(url.as_str(), key)?;
        }
        if let Some(patterns) = changes.event_types {
            self.event_types = patterns.into_iter().map(String::from).collect();
        }
        patch_optional(&mut self.description, changes.description);
        Ok(WebhookChange::Updated)
    }

    pub fn pause(&mut self, reason: PausedReason) -> Result<WebhookChange> {
        self.paused_reason = Some(reason);
        Ok(WebhookChange::Paused)
    }

    pub fn resume(&mut self) -> Result<WebhookChange> {
        self.paused_reason = None;
        Ok(WebhookChange::Resumed)
    }

    /// Each encryption gives other bytes, so the same URL is left as it is.
    pub fn set_url(&mut self, url: &str, key: &Key) -> Result<()> {
        if self.whole_url(key).as_deref() != Some(url) {
            self.encrypted_url = key.encrypt(&self.encryption_context("url"), url.as_bytes())?;
            self.url = masked(url);
        }
        Ok(())
    }

    /// `None` if it cannot be decrypted.
    pub fn whole_url(&self, key: &Key) -> Option<String> {
        key.decrypt_text(&self.encryption_context("url"), &self.encrypted_url)
    }

    /// Only the last two secrets sign, so rotating twice ends a leaked one at once.
    pub fn rotate(&mut self, secret: &str, now: DateTime<Utc>, key: &Key) -> Result<WebhookChange> {
        let encrypted = self.encrypt_secret(secret, key)?;
        let previous = mem::replace(&mut self.encrypted_secret, encrypted);
        self.encrypted_previous_secret = Some(previous);
        self.secret_rotated_at_utc = Some(now);
        Ok(WebhookChange::SecretRotated)
    }

    /// The newest first. One that cannot be decrypted is left out.
    pub fn signing_secrets(&self, now: DateTime<Utc>, key: &Key) -> Vec<String> {
        let mut secrets = Vec::new();
        secrets.extend(self.decrypt_secret(&self.encrypted_secret, key));

        if let Some(previous) = &self.encrypted_previous_secret
            && let Some(rotated_at) = self.secret_rotated_at_utc
            && now < rotated_at + ROTATION_OVERLAP
        {
            secrets.extend(self.decrypt_secret(previous, key));
        }
        secrets
    }

    pub fn encrypt_secret(&self, secret: &str, key: &Key) -> Result<Vec<u8>> {
        key.encrypt(&self.encryption_context("secret"), secret.as_bytes())
    }

    fn decrypt_secret(&self, encrypted: &[u8], key: &Key) -> Option<String> {
        key.decrypt_text(&self.encryption_context("secret"), encrypted)
    }

    /// Ties a ciphertext to its field and its row, so that it cannot be decrypted anywhere else.
    fn encryption_context(&self, field: &str) -> String {
        format!("{field} of webhook {}", self.id.uuid())
    }
}

impl Aggregate for Webhook {
    const KIND: &'static str = "webhook";
    type Change = WebhookChange;

    fn announcement(&self, _: &WebhookChange) -> Option<Announcement> {
        None
    }

    fn refresh_keys(&mut self) {
        self.key_patterns = Pattern::for_like(&self.event_types);
    }
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, TimeDelta};

    use super::{Key, Webhook};

    #[test]
    fn the_last_secret_signs_for_a_day_and_no_older_one_does() {
        let mut webhook = Webhook::default();
        let start = DateTime::UNIX_EPOCH;
        let key = Key::derive(b"key").unwrap();
        webhook.rotate("a", start, &key).unwrap();
        webhook.rotate("b", start, &key).unwrap();
        let signing = |webhook: &Webhook, seconds| {
            webhook.signing_secrets(start + TimeDelta::seconds(seconds), &key)
        };
        assert_eq!(signing(&webhook, 24 * 3600 - 1), ["b", "a"]);
        assert_eq!(signing(&webhook, 24 * 3600), ["b"]);
        webhook.rotate("c", start, &key).unwrap();
        assert_eq!(signing(&webhook, 0), ["c", "b"]);
    }
}
