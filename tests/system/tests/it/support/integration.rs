//! Reading the feed, and subscribing to webhooks.

use serde_json::{Value, json};
use system_tests::{Api, Receiver, text};
use test_support::wait_until;

pub const QUICK_RETRIES: [(&str, &str); 2] = [
    ("WEBHOOK_RETRY_BASE", "50ms"),
    ("WEBHOOK_RETRY_MAX", "200ms"),
];

#[derive(Debug, PartialEq)]
pub struct FeedPage {
    pub items: Vec<Value>,

    /// The `after` of the next page.
    pub cursor: String,
}

pub async fn feed_page(api: &Api, query: &str) -> FeedPage {
    let mut page = api.get(&format!("/api/events?{query}")).await.ok();
    FeedPage {
        items: serde_json::from_value(page["items"].take()).unwrap(),
        cursor: text(&page["nextCursor"]).to_owned(),
    }
}

/// A webhook endpoint as the integration service knows it.
pub struct Endpoint {
    pub path: String,
    pub secret: String,
}

/// Adds an endpoint for every event.
pub async fn subscribe(api: &Api, url: &str) -> Endpoint {
    let webhook = api.post("/api/webhooks", json!({"url": url})).await.ok();
    Endpoint {
        path: format!("/api/webhooks/{}", text(&webhook["id"])),
        secret: text(&webhook["secret"]).to_owned(),
    }
}

/// Waits until the receiver has accepted this many events, and gives all that it has accepted.
pub async fn wait_for_deliveries(receiver: &Receiver, count: usize) -> Vec<Value> {
    wait_until(
        &format!("{count} deliveries"),
        async || receiver.taken().len(),
        |taken| *taken >= count,
    )
    .await;
    receiver.taken()
}

/// Waits until the receiver has been called this often, whatever it answered.
pub async fn wait_for_requests(receiver: &Receiver, count: usize) {
    wait_until(
        &format!("{count} requests"),
        async || receiver.received().len(),
        |seen| *seen >= count,
    )
    .await;
}
