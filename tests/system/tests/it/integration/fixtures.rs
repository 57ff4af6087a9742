//! The integration service by itself, and made-up events for it.

use std::{collections::BTreeMap, ops::Deref};

use serde_json::{Value, json};
use system_tests::{Api, INTEGRATION, Replica, System, text};
use test_support::{wait_for, wait_until};
use uuid::Uuid;

use crate::support::{events::deliver, integration::QUICK_RETRIES, system::integrated_system};

/// The integration service alone, with events that are put straight into its queue.
pub struct IntegrationService {
    pub replica: Replica,
    pub system: System,
}

impl Deref for IntegrationService {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.replica
    }
}

impl IntegrationService {
    pub async fn start(settings: &[(&str, &str)]) -> Self {
        let mut system = integrated_system().await;
        for (name, value) in QUICK_RETRIES.iter().chain(settings) {
            system.set(name, value);
        }
        Self {
            replica: system.start(INTEGRATION).await,
            system,
        }
    }

    pub async fn restart_with(&mut self, settings: &[(&str, &str)]) {
        self.replica.end("TERM").await;
        self.replica = self.system.spawn_with(INTEGRATION, settings).ready().await;
    }

    pub async fn execute(&self, sql: &str) -> u64 {
        self.system.databases[INTEGRATION].execute(sql).await
    }

    pub async fn wait_for_a_second_try_at_a_lock(&self) {
        let tries = "SELECT xact_start::text
                     FROM pg_stat_activity
                     WHERE datname = current_database() AND wait_event_type = 'Lock'";
        let db = &self.system.databases[INTEGRATION];
        let look = async || db.column::<String>(tries).await;
        let first = wait_until("a wait for the lock", look, |tries| !tries.is_empty()).await;
        wait_until("another", look, |tries| {
            tries.iter().any(|start| !first.contains(start))
        })
        .await;
    }

    /// Puts events into the service's queue, waits until they are handled, and gives them.
    pub async fn deliver(&self, events: impl IntoIterator<Item = Value>) -> Vec<Value> {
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

pub fn event_of(source: &str, kind: &str, aggregate: u128, version: i64) -> Value {
    json!({
        "eventId": Uuid::now_v7(),
        "eventType": kind,
        "schemaVersion": 1,
        "occurredAtUtc": "2026-03-02T09:15:04.120Z",
        "sourceService": format!("{source}-service"),
        "tenantId": 1,
        "aggregateId": Uuid::from_u128(aggregate),
        "aggregateVersion": version,
        "correlationId": "c",
        "causationId": null,
        "userId": "u",
        "data": {"name": "Zoë \"Z\""},
    })
}

/// An `EmployeeUpdated` in the first tenant.
pub fn event(aggregate: u128, version: i64) -> Value {
    event_of("employee", "EmployeeUpdated", aggregate, version)
}

pub fn is_of(event: &Value, aggregate: u128) -> bool {
    event["aggregateId"] == json!(Uuid::from_u128(aggregate))
}

pub fn in_tenant(tenant: i64, mut event: Value) -> Value {
    event["tenantId"] = tenant.into();
    event
}

/// Each aggregate's versions, in the order given.
pub fn versions(events: &[Value]) -> BTreeMap<&str, Vec<i64>> {
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        versions
            .entry(text(&event["aggregateId"]))
            .or_default()
            .push(event["aggregateVersion"].as_i64().unwrap());
    }
    versions
}

/// Waits until the endpoint at `path` has a last error, and gives it.
pub async fn wait_for_error(integration: &IntegrationService, path: &str) -> String {
    let look = async || integration.get(path).await.ok()["lastError"].take();
    text(&wait_until("an error", look, |error| error.is_string()).await).to_owned()
}
