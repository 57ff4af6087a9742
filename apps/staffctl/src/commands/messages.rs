//! `messages`, and the filters that it shares with the repairs.

use anyhow::{Result, anyhow};
use clap::Args;
use client::{Service, is_not_found};
use serde::Serialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    output::{Output, complain, items, table, text},
};

const STATUSES: [&str; 7] = [
    "Pending",
    "Processing",
    "Failed",
    "Processed",
    "DeadLettered",
    "Discarded",
    "Handled",
];

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    /// One message, instead of filters
    #[arg(conflicts_with_all = ["status", "event_type", "aggregate_id", "correlation_id", "tenant_id", "from", "to", "bypassed"])]
    #[serde(skip)]
    pub event_id: Option<Uuid>,
    /// The consuming side, instead of the outbox
    #[arg(long)]
    #[serde(skip)]
    inbox: bool,
    #[arg(long, value_parser = STATUSES)]
    status: Option<String>,
    #[arg(long)]
    event_type: Option<String>,
    #[arg(long)]
    aggregate_id: Option<Uuid>,
    #[arg(long)]
    correlation_id: Option<String>,
    #[arg(long)]
    tenant_id: Option<i64>,
    /// At or after this instant, such as 2026-03-02T09:00:00Z, or from this day
    #[arg(long)]
    from: Option<String>,
    /// At or before this instant, or to the end of this day
    #[arg(long)]
    to: Option<String>,
    /// Only events that an outside queue refused
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    bypassed: bool,
}

impl Selection {
    pub fn side(&self) -> &'static str {
        if self.inbox { "inbox" } else { "outbox" }
    }

    pub fn filters(&self) -> Map<String, Value> {
        json!(self)
            .as_object()
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .collect()
    }

    /// `--tenant` looks like a filter, and ignoring it would reach every tenant's messages.
    pub fn filters_within(&self, connection: &Connection) -> Map<String, Value> {
        let mut filters = self.filters();
        if let Some(tenant) = connection.tenant {
            filters.entry("tenantId").or_insert(tenant.into());
        }
        filters
    }

    /// Each service that has the event on this side, with its row.
    pub async fn find(
        &self,
        connection: &Connection,
        event_id: Uuid,
    ) -> Result<Vec<(Service, Value)>> {
        let mut found = Vec::new();
        let mut failure = None;
        for service in connection.chosen()? {
            match service
                .get(
                    &[
                        "diagnostics",
                        self.side(),
                        "messages",
                        &event_id.to_string(),
                    ],
                    &[],
                )
                .await
            {
                Ok(row) => found.push((service, row)),
                Err(error) if is_not_found(&error) => {}
                Err(error) => failure = Some(error),
            }
        }
        let absent = || anyhow!("no {} has the event {event_id}", self.side());
        if found.is_empty() {
            Err(failure.unwrap_or_else(absent))
        } else {
            Ok(found)
        }
    }
}

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// The most rows from each service, newest first
    #[arg(long, default_value_t = 20)]
    limit: usize,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        if let Some(event_id) = self.selection.event_id {
            for (_, row) in self.selection.find(connection, event_id).await? {
                output.print(&row, || format!("{row:#}"));
            }
            return Ok(Exit::Fine);
        }
        let mut rows = Vec::new();
        let mut exit = Exit::Fine;
        for service in connection.chosen()? {
            match self.list(connection, &service).await {
                Ok(found) => rows.extend(found),
                Err(error) => exit = exit.max(complain(&error)),
            }
        }
        let (time, owner) = if self.selection.inbox {
            ("changedAtUtc", "consumer")
        } else {
            ("occurredAtUtc", "sourceService")
        };
        rows.sort_by_key(|row| std::cmp::Reverse(text(&row[time])));
        let line = |row: &Value| {
            let [id, owner, kind, status, flow] =
                ["eventId", owner, "eventType", "status", "correlationId"]
                    .map(|field| text(&row[field]));
            [
                text(&row[time]).chars().take(19).collect(),
                id,
                owner,
                kind,
                status,
                flow,
                outcome(row),
            ]
        };
        let headers = [
            "WHEN (UTC)",
            "EVENT ID",
            "SERVICE",
            "TYPE",
            "STATUS",
            "FLOW",
            "OUTCOME",
        ];
        output.print(&json!({ "items": rows }), || {
            table(headers, rows.iter().map(line))
        });
        Ok(exit)
    }

    async fn list(&self, connection: &Connection, service: &Service) -> Result<Vec<Value>> {
        let filters = self.selection.filters_within(connection);
        let mut rows = Vec::new();
        let mut cursor = None;
        while rows.len() < self.limit {
            let mut query: Vec<_> = filters
                .iter()
                .map(|(name, value)| (name.as_str(), text(value)))
                .collect();
            query.push(("limit", (self.limit - rows.len()).min(500).to_string()));
            query.extend(cursor.map(|cursor| ("cursor", cursor)));
            let page = service
                .get(&["diagnostics", self.selection.side(), "messages"], &query)
                .await?;
            rows.extend(items(&page["items"]).cloned());
            cursor = page["nextCursor"].as_str().map(String::from);
            if cursor.is_none() {
                break;
            }
        }
        Ok(rows)
    }
}

fn outcome(row: &Value) -> String {
    let deliveries = items(&row["deliveries"]).map(|delivery| {
        format!(
            "{}: {}",
            text(&delivery["consumer"]),
            text(&delivery["status"])
        )
    });
    let blocker = row["blockedBy"]
        .as_str()
        .map(|id| format!("waits for {id}"));
    let error = row["errorMessage"]
        .is_string()
        .then(|| text(&row["errorMessage"]));
    let bypassed = (row["bypassed"] == true).then(|| "bypassed an outside queue".to_owned());
    error
        .into_iter()
        .chain(bypassed)
        .chain(blocker)
        .chain(deliveries)
        .collect::<Vec<_>>()
        .join(", ")
}
