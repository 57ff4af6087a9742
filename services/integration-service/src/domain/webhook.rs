//! An endpoint that is sent a tenant's events.

use chrono::{DateTime, TimeDelta, Utc};
use unit_of_work::{
    Aggregate, Announcement, Key, Result,
    values::{Note, patch, patch_optional},
};
use url::Url;

use super::{Pattern, PausedReason, Webhook, WebhookId, masked};

/// The type of what `test` sends. It is in no feed.
pub const TEST_EVENT: &str = "WebhookTested";
const BOTH_SECRETS_SIGN: TimeDelta = TimeDelta::hours(24);

#[derive(Debug)]
pub enum Change {
    Created,
    Updated,
    Paused,
    Resumed,
    SecretRotated,
    Replayed,
    Deleted,
}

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
    ) -> Result<(Self, Change)> {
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
        Ok((webhook, Change::Created))
    }

    pub fn update(&mut self, changes: WebhookPatch, key: &Key) -> Result<Change> {
        if let Some(url) = changes.url {
            self.set_url(url.as_str(), key)?;
        }
        patch(
            &mut self.event_types,
            changes
                .event_types
                .map(|types| Vec::from_iter(types.into_iter().map(String::from))),
        );
        patch_optional(&mut self.description, changes.description);
        Ok(Change::Updated)
    }

    fn context_of(&self, field: &str) -> String {
        format!("{field} of webhook {}", self.id.uuid())
    }

    /// Each encryption gives other bytes, so the same URL is left as it is.
    pub fn set_url(&mut self, url: &str, key: &Key) -> Result<()> {
        if self.whole_url(key).as_deref() != Some(url) {
            self.encrypted_url = key.encrypt(&self.context_of("url"), url.as_bytes())?;
            self.url = masked(url);
        }
        Ok(())
    }

    /// `None` if it cannot be decrypted.
    pub fn whole_url(&self, key: &Key) -> Option<String> {
        key.decrypt_text(&self.context_of("url"), &self.encrypted_url)
    }

    pub fn encrypt_secret(&self, secret: &str, key: &Key) -> Result<Vec<u8>> {
        key.encrypt(&self.context_of("secret"), secret.as_bytes())
    }

    pub fn pause(&mut self, reason: PausedReason) -> Result<Change> {
        self.paused_reason = Some(reason);
        Ok(Change::Paused)
    }

    pub fn resume(&mut self) -> Result<Change> {
        self.paused_reason = None;
        Ok(Change::Resumed)
    }

    /// Only the last two secrets sign, so rotating twice ends a leaked one at once.
    pub fn rotate(&mut self, secret: &str, now: DateTime<Utc>, key: &Key) -> Result<Change> {
        let encrypted = self.encrypt_secret(secret, key)?;
        self.encrypted_previous_secret =
            Some(std::mem::replace(&mut self.encrypted_secret, encrypted));
        self.secret_rotated_at_utc = Some(now);
        Ok(Change::SecretRotated)
    }

    /// Those that can be decrypted.
    pub fn signing_secrets(&self, now: DateTime<Utc>, key: &Key) -> Vec<String> {
        let is_recent = self
            .secret_rotated_at_utc
            .is_some_and(|rotated| now < rotated + BOTH_SECRETS_SIGN);
        let previous = self
            .encrypted_previous_secret
            .as_ref()
            .filter(|_| is_recent);
        let signing = [&self.encrypted_secret].into_iter().chain(previous);
        signing
            .filter_map(|secret| key.decrypt_text(&self.context_of("secret"), secret))
            .collect()
    }
}

impl Aggregate for Webhook {
    const KIND: &'static str = "webhook";
    type Change = Change;

    fn announcement(&self, _: &Change) -> Option<Announcement> {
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
