//! The flags that choose messages, which `messages`, `replay` and `discard` share.

use anyhow::{Result, bail};
use api_types::diagnostics::{DeliveryStatus, InboxRow, OutboxRow, OutboxStatus};
use clap::Args;
use client::Service;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::{connection::Connection, with_json::WithJson};

const STATUSES: [&str; 7] = [
    "Pending",
    "Processing",
    "Failed",
    "Processed",
    "DeadLettered",
    "Discarded",
    "Handled",
];

/// A row of either side.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Row {
    Outbox(OutboxRow),
    Inbox(InboxRow),
}

impl Row {
    pub fn status(&self) -> &'static str {
        match self {
            Self::Outbox(row) => row.status.as_str(),
            Self::Inbox(row) => row.status.as_str(),
        }
    }

    pub fn is_dead_letter(&self) -> bool {
        match self {
            Self::Outbox(row) => row.status == OutboxStatus::DeadLettered,
            Self::Inbox(row) => row.status == DeliveryStatus::DeadLettered,
        }
    }
}

pub struct FoundRow {
    pub service: Service,
    pub row: WithJson<Row>,
}

// Its JSON is the filters under the API's names. Their values are left for the service to check.
#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    /// One message, instead of filters
    #[arg(conflicts_with_all = [
        "status", "event_type", "aggregate_id", "correlation_id", "tenant_id", "from", "to",
        "bypassed",
    ])]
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

    /// The filters that were given.
    pub fn filters(&self) -> Map<String, Value> {
        let mut filters = json!(self).as_object().cloned().unwrap_or_default();
        filters.retain(|_, value| !value.is_null());
        filters
    }

    /// `--tenant` looks like a filter, and ignoring it would reach every tenant's messages.
    pub fn filters_with_tenant(&self, connection: &Connection) -> Map<String, Value> {
        let mut filters = self.filters();
        if let Some(tenant) = connection.tenant {
            filters.entry("tenantId").or_insert(tenant.into());
        }
        filters
    }

    /// The event's row in each service that has it on this side. It fails if there is none.
    pub async fn find(&self, connection: &Connection, event_id: Uuid) -> Result<Vec<FoundRow>> {
        let path = [
            "diagnostics",
            self.side(),
            "messages",
            &event_id.to_string(),
        ];
        let mut found = Vec::new();
        let mut failure = None;
        for service in connection.chosen()? {
            match service.get_json(&path).await {
                Ok(row) => found.push(FoundRow { service, row }),
                Err(error) if error.is_not_found() => {}
                Err(error) => failure = Some(error),
            }
        }

        if !found.is_empty() {
            return Ok(found);
        }
        match failure {
            Some(error) => Err(error.into()),
            None => bail!("no {} has the event {event_id}", self.side()),
        }
    }
}
