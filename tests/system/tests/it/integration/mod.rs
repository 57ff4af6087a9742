//! The feed and the webhooks.

mod confirmation;
mod endpoints;
mod feed;
mod following;
mod guard;
mod https;
mod retries;
mod rewinds;
mod tools;

use std::{collections::BTreeMap, ops::Deref};

use serde_json::{Value, json};
use system_tests::{Api, INTEGRATION, Receiver, Replica, System, text};
use test_support::{wait_for, wait_until};
use uuid::Uuid;

use crate::company::{deliver, integrated_system};

pub const QUICK_RETRIES: [(&str, &str); 2] = [
    ("WEBHOOK_RETRY_BASE", "50ms"),
    ("WEBHOOK_RETRY_MAX", "200ms"),
];

/// The integration service alone, with events that are put straight into its queue.
struct Hub {
    replica: Replica,
    system: System,
}

impl Deref for Hub {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.replica
    }
}

impl Hub {
    async fn with(settings: &[(&str, &str)]) -> Self {
        let mut system = integrated_system().await;
        for (name, value) in QUICK_RETRIES.iter().chain(settings) {
            system.set(name, value);
        }
        Self {
            replica: system.start(INTEGRATION).await,
            system,
        }
    }

    async fn restart_with(&mut self, settings: &[(&str, &str)]) {
        self.replica.end("TERM").await;
        self.replica = self.system.spawn_with(INTEGRATION, settings).ready().await;
    }

    async fn sql(&self, sql: &str) -> u64 {
        self.system.databases[INTEGRATION].execute(sql).await
    }

    async fn wait_for_a_second_try_at_a_lock(&self) {
        let tries = "SELECT xact_start::text FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        let look = async || {
            self.system.databases[INTEGRATION]
                .column::<String>(tries)
                .await
        };
        let first = wait_until("a wait for the lock", look, |tries| !tries.is_empty()).await;
        wait_until("another", look, |tries| {
            tries.iter().any(|start| !first.contains(start))
        })
        .await;
    }

    /// Waits until they are handled, and gives them.
    async fn hear(&self, events: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let events = Vec::from_iter(events);
        deliver(&self.system, INTEGRATION, events.clone()).await;
        let ids = Vec::from_iter(events.iter().map(|event| text(&event["eventId"]))).join(",");
        let handled =
            format!("inbox_messages WHERE status = 'Handled' AND event_id = ANY ('{{{ids}}}')");
        wait_for(events.len() as i64, async || {
            self.system.databases[INTEGRATION].count(&handled).await
        })
        .await;
        events
    }
}

fn event_of(source: &str, kind: &str, aggregate: u128, version: i64) -> Value {
    json!({
        "eventId": Uuid::now_v7(), "eventType": kind, "schemaVersion": 1, "occurredAtUtc": "2026-03-02T09:15:04.120Z",
        "sourceService": format!("{source}-service"), "tenantId": 1, "aggregateId": Uuid::from_u128(aggregate),
        "aggregateVersion": version, "correlationId": "c", "causationId": null, "userId": "u", "data": {"name": "Zoë \"Z\""},
    })
}

fn event(aggregate: u128, version: i64) -> Value {
    event_of("employee", "EmployeeUpdated", aggregate, version)
}

fn is_of(event: &Value, aggregate: u128) -> bool {
    event["aggregateId"] == json!(Uuid::from_u128(aggregate))
}

fn in_tenant(tenant: i64, mut event: Value) -> Value {
    event["tenantId"] = tenant.into();
    event
}

/// Each aggregate's versions, in the order given.
fn versions(events: &[Value]) -> BTreeMap<&str, Vec<i64>> {
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        versions
            .entry(text(&event["aggregateId"]))
            .or_default()
            .push(event["aggregateVersion"].as_i64().unwrap());
    }
    versions
}

/// A page's items and its cursor.
pub async fn page(api: &Api, query: &str) -> (Vec<Value>, String) {
    let mut page = api.get(&format!("/api/events?{query}")).await.ok();
    (
        serde_json::from_value(page["items"].take()).unwrap(),
        text(&page["nextCursor"]).to_owned(),
    )
}

/// A new endpoint's path and its secret.
pub async fn subscribe(api: &Api, url: &str) -> (String, String) {
    let webhook = api.post("/api/webhooks", json!({"url": url})).await.ok();
    (
        format!("/api/webhooks/{}", text(&webhook["id"])),
        text(&webhook["secret"]).to_owned(),
    )
}

async fn first_error(hub: &Hub, path: &str) -> String {
    let look = async || hub.get(path).await.ok()["lastError"].take();
    text(&wait_until("an error", look, |error| error.is_string()).await).to_owned()
}

async fn taken(receiver: &Receiver, count: usize) -> Vec<Value> {
    wait_until(
        &format!("{count} deliveries"),
        async || receiver.taken().len(),
        |taken| *taken >= count,
    )
    .await;
    receiver.taken()
}

pub async fn requests(receiver: &Receiver, count: usize) {
    wait_until(
        &format!("{count} requests"),
        async || receiver.received().len(),
        |seen| *seen >= count,
    )
    .await;
}
