//! `messages`.

use std::cmp::Reverse;

use anyhow::Result;
use api_types::{common::Page, diagnostics::OutboxRow};
use chrono::{DateTime, Utc};
use clap::Args;
use client::Service;
use serde_json::json;

use super::selection::{Row, Selection};
use crate::{
    connection::Connection,
    exit::Exit,
    lists::MAX_PAGE_SIZE,
    output::{
        Output, optional, print_json, printable, printable_list, report_error, table, timestamp,
    },
    with_json::WithJson,
};

const HEADERS: [&str; 7] = [
    "WHEN (UTC)",
    "EVENT ID",
    "SERVICE",
    "TYPE",
    "STATUS",
    "FLOW",
    "OUTCOME",
];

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
            for found in self.selection.find(connection, event_id).await? {
                print_json(&found.row);
            }
            return Ok(Exit::Success);
        }

        let mut rows = Vec::new();
        let mut exit = Exit::Success;
        for service in connection.chosen()? {
            match self.list(connection, &service).await {
                Ok(found) => rows.extend(found),
                Err(error) => exit = exit.max(report_error(error)),
            }
        }
        rows.sort_by_key(|row| Reverse(time_of(row)));

        output.print(&json!({ "items": rows }), || {
            table(HEADERS, rows.iter().map(|row| cells(row)))
        });
        Ok(exit)
    }

    async fn list(&self, connection: &Connection, service: &Service) -> Result<Vec<WithJson<Row>>> {
        let path = ["diagnostics", self.selection.side(), "messages"];
        let mut query = self.selection.filters_with_tenant(connection);
        let mut rows = Vec::new();
        while rows.len() < self.limit {
            let page_size = (self.limit - rows.len()).min(MAX_PAGE_SIZE);
            query.insert("limit".to_owned(), page_size.into());
            let page: Page<WithJson<Row>> = service.get_json_with(&path, &query).await?;
            rows.extend(page.items);

            let Some(cursor) = page.next_cursor else {
                break;
            };
            query.insert("cursor".to_owned(), cursor.into());
        }
        Ok(rows)
    }
}

fn time_of(row: &Row) -> DateTime<Utc> {
    match row {
        Row::Outbox(row) => row.occurred_at_utc,
        Row::Inbox(row) => row.changed_at_utc,
    }
}

fn cells(row: &Row) -> [String; 7] {
    let time = timestamp(time_of(row));
    match row {
        Row::Outbox(row) => [
            time,
            row.event_id.to_string(),
            printable(&row.source_service),
            printable(&row.event_type),
            row.status.to_string(),
            optional(row.correlation_id.as_ref()),
            outcome(row),
        ],
        Row::Inbox(row) => [
            time,
            row.event_id.to_string(),
            printable(&row.consumer),
            printable(&row.event_type),
            row.status.to_string(),
            optional(row.correlation_id.as_ref()),
            printable(row.error_message.as_deref().unwrap_or_default()),
        ],
    }
}

fn outcome(row: &OutboxRow) -> String {
    let mut parts = Vec::new();
    if let Some(error) = &row.error_message {
        parts.push(error.clone());
    }
    if row.bypassed {
        parts.push("bypassed an outside queue".to_owned());
    }
    if let Some(blocker) = row.blocked_by {
        parts.push(format!("waits for {blocker}"));
    }
    for delivery in &row.deliveries {
        parts.push(format!("{}: {}", delivery.consumer, delivery.status));
    }
    printable_list(&parts, ", ")
}
