//! An endpoint that is sent a tenant's events.

use chrono::{DateTime, TimeDelta, Utc};
use unit_of_work::{
    Aggregate, Announcement, Result,
    values::{Note, patch, patch_optional},
};
use url::Url;

use super::{Pattern, PausedReason, Webhook, WebhookId};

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
    pub fn register(url: Url, event_types: Vec<Pattern>, description: Option<Note>, secret: String) -> (Self, Change) {
        let mut webhook = Self { id: WebhookId::fresh(), secret, ..Self::default() };
        webhook.update(WebhookPatch { url: Some(url), event_types: Some(event_types), description: Some(description) });
        (webhook, Change::Created)
    }

    pub fn update(&mut self, changes: WebhookPatch) -> Change {
        patch(&mut self.url, changes.url);
        patch(
            &mut self.event_types,
            changes.event_types.map(|types| Vec::from_iter(types.into_iter().map(String::from))),
        );
        patch_optional(&mut self.description, changes.description);
        Change::Updated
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
    pub fn rotate(&mut self, secret: String, now: DateTime<Utc>) -> Result<Change> {
        self.previous_secret = Some(std::mem::replace(&mut self.secret, secret));
        self.secret_rotated_at_utc = Some(now);
        Ok(Change::SecretRotated)
    }

    pub fn signing_secrets(&self, now: DateTime<Utc>) -> impl Iterator<Item = &String> {
        let is_recent = self.secret_rotated_at_utc.is_some_and(|rotated| now < rotated + BOTH_SECRETS_SIGN);
        [&self.secret].into_iter().chain(self.previous_secret.as_ref().filter(|_| is_recent))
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

    use super::Webhook;

    #[test]
    fn the_last_secret_signs_for_a_day_and_no_older_one_does() {
        let (mut webhook, start) = (Webhook { secret: "a".into(), ..Webhook::default() }, DateTime::UNIX_EPOCH);
        webhook.rotate("b".into(), start).unwrap();
        let signing = |webhook: &Webhook, seconds| -> Vec<String> {
            webhook.signing_secrets(start + TimeDelta::seconds(seconds)).cloned().collect()
        };
        assert_eq!(signing(&webhook, 24 * 3600 - 1), ["b", "a"]);
        assert_eq!(signing(&webhook, 24 * 3600), ["b"]);
        webhook.rotate("c".into(), start).unwrap();
        assert_eq!(signing(&webhook, 0), ["c", "b"]);
    }
}
