//! `disagreements`: the discarded events that a consumer still lacks.

use anyhow::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    lists::joined_lists,
    output::{Output, table, text},
    rewinds::moment,
};

pub async fn list(connection: &Connection, output: Output) -> Result<Exit> {
    let (mut all, exit) = joined_lists(connection, &["diagnostics", "disagreements"]).await?;
    if let Some(tenant) = connection.tenant {
        all.retain(|open| open["tenantId"] == tenant);
    }
    output.print(&json!({ "items": all }), || {
        if all.is_empty() {
            "No disagreements.".into()
        } else {
            describe(&all)
        }
    });
    Ok(exit)
}

fn describe(disagreements: &[Value]) -> String {
    let row = |open: &Value| {
        let [service, consumer, id, kind, tenant, aggregate, status] = [
            "service",
            "consumer",
            "eventId",
            "eventType",
            "tenantId",
            "aggregateId",
            "status",
        ]
        .map(|field| text(&open[field]));
        [
            service,
            consumer,
            id,
            kind,
            tenant,
            aggregate,
            moment(&open["discardedAtUtc"]),
            status,
        ]
    };
    let headers = [
        "SERVICE",
        "CONSUMER",
        "EVENT",
        "TYPE",
        "TENANT",
        "AGGREGATE",
        "DISCARDED (UTC)",
        "STATUS",
    ];
    table(headers, disagreements.iter().map(row))
}

/// Acknowledges one event's Unmended disagreements, or else all of them, and counts them.
pub async fn acknowledge(
    connection: &Connection,
    event_id: Option<Uuid>,
    reason: &str,
) -> Result<i64> {
    let request =
        json!({ "eventId": event_id, "allUnmended": event_id.is_none(), "reason": reason });
    let mut matched = 0;
    for service in connection.chosen()? {
        let answer = service
            .post(&["diagnostics", "disagreements", "acknowledge"], &request)
            .await?;
        matched += answer["matched"].as_i64().unwrap_or_default();
    }
    Ok(matched)
}
