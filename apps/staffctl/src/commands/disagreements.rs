//! `disagreements`: the discarded events that a consumer still lacks.

use anyhow::Result;
use api_types::diagnostics::{Disagreement, DisagreementAcknowledgement, Matched};
use serde_json::json;
use uuid::Uuid;

use crate::{
    connection::Connection,
    exit::Exit,
    lists::{ServiceItem, joined_lists},
    output::{Output, optional, printable, table, timestamp},
};

const HEADERS: [&str; 8] = [
    "SERVICE",
    "CONSUMER",
    "EVENT",
    "TYPE",
    "TENANT",
    "AGGREGATE",
    "DISCARDED (UTC)",
    "STATUS",
];

pub async fn list(connection: &Connection, output: Output) -> Result<Exit> {
    let path = ["diagnostics", "disagreements"];
    let (mut disagreements, exit) = joined_lists::<Disagreement>(connection, &path).await?;
    if let Some(tenant) = connection.tenant {
        disagreements.retain(|listed| listed.item.tenant_id == Some(tenant));
    }

    output.print(&json!({ "items": disagreements }), || {
        if disagreements.is_empty() {
            "No disagreements.".into()
        } else {
            table(HEADERS, disagreements.iter().map(cells))
        }
    });
    Ok(exit)
}

fn cells(ServiceItem { service, item }: &ServiceItem<Disagreement>) -> [String; 8] {
    [
        printable(service),
        printable(&item.consumer),
        item.event_id.to_string(),
        printable(&item.event_type),
        optional(item.tenant_id),
        item.aggregate_id.to_string(),
        timestamp(item.discarded_at_utc),
        item.status.to_string(),
    ]
}

/// Acknowledges one event's Unmended disagreements, or else all of them, and counts them.
pub async fn acknowledge(
    connection: &Connection,
    event_id: Option<Uuid>,
    reason: String,
) -> Result<i64> {
    let path = ["diagnostics", "disagreements", "acknowledge"];
    let request = DisagreementAcknowledgement {
        event_id,
        all_unmended: event_id.is_none(),
        consumer: None,
        reason: reason.into(),
    };

    let mut total = 0;
    for service in connection.chosen()? {
        let Matched { matched } = service.post_json(&path, &request).await?;
        total += matched;
    }
    Ok(total)
}
