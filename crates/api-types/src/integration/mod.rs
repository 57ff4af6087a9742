//! The integration service's requests and answers.

mod attempts;
mod feed;
mod privacy;
mod webhooks;

pub use self::{
    attempts::{Attempt, AttemptFilter},
    feed::{FeedPage, FeedQuery},
    privacy::FeedData,
    webhooks::{
        EventPattern, NewWebhook, PausedReason, Webhook, WebhookChanges, WebhookReplay,
        WebhookStanding, WebhookStatus, WebhookWithSecret,
    },
};
