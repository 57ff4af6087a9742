//! `replay`, `discard`, `waive` and `republish`.

use anyhow::{Result, ensure};
use clap::Args;
use client::Service;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    messages::Selection,
    output::{Output, complain, table, text},
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Why, for the audit trail
    #[arg(long)]
    reason: String,
    /// To replay Processed events: the one queue that gets them, such as payroll.events
    #[arg(long)]
    queue: Option<String>,
    /// Only count what the filters match
    #[arg(long, conflicts_with = "event_id")]
    dry_run: bool,
}

impl Options {
    pub async fn run(self, action: &str, connection: &Connection, output: Output) -> Result<Exit> {
        let side = self.selection.side();
        let mut body = json!({ "reason": self.reason, "queue": self.queue });
        let Some(event_id) = self.selection.event_id else {
            ensure!(
                !self.selection.filters().is_empty(),
                "give an event id, or a filter such as --status DeadLettered"
            );
            for (name, value) in self.selection.filters_within(connection) {
                body[name] = value;
            }
            return at_each(
                connection.chosen()?,
                [side, action],
                body,
                self.dry_run,
                output,
            )
            .await;
        };
        // Several inboxes may have the event, and only those that gave it up can be meant.
        let mut found = self.selection.find(connection, event_id).await?;
        if found.iter().any(|(_, row)| row["status"] == "DeadLettered") {
            found.retain(|(_, row)| row["status"] == "DeadLettered");
        }
        let mut exit = Exit::Fine;
        for (service, _) in found {
            let row = service
                .post(
                    &[
                        "diagnostics",
                        side,
                        "messages",
                        &event_id.to_string(),
                        action,
                    ],
                    &body,
                )
                .await?;
            output.print(&row, || {
                format!(
                    "{}: {event_id} is now {}",
                    service.name,
                    text(&row["status"])
                )
            });
            exit = exit.max(if row["status"] == "DeadLettered" {
                Exit::Attention
            } else {
                Exit::Fine
            });
        }
        Ok(exit)
    }
}

#[derive(Args)]
pub struct Waiver {
    /// The consumer's name, as it was in EXTRA_CONSUMERS
    consumer: String,
    /// Why, for the audit trail
    #[arg(long)]
    reason: String,
    /// Only count
    #[arg(long)]
    dry_run: bool,
}

impl Waiver {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        ensure!(
            connection.tenant.is_none(),
            "a waiver covers every tenant's events; leave --tenant out if you mean that"
        );
        let body = json!({ "consumer": self.consumer, "reason": self.reason });
        at_each(
            connection.chosen()?,
            ["outbox", "waive"],
            body,
            self.dry_run,
            output,
        )
        .await
    }
}

#[derive(Args)]
pub struct Republication {
    /// Only this employee
    #[arg(long)]
    aggregate_id: Option<Uuid>,
    /// Only this tenant's employees. With neither filter, every tenant's
    #[arg(long)]
    tenant_id: Option<i64>,
    /// Why, for the audit trail
    #[arg(long)]
    reason: String,
    /// Only count
    #[arg(long)]
    dry_run: bool,
}

impl Republication {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        // `--tenant` looks like a filter, and ignoring it would announce everyone.
        let tenant = self.tenant_id.or(connection.tenant);
        let body =
            json!({ "aggregateId": self.aggregate_id, "tenantId": tenant, "reason": self.reason });
        at_each(
            connection.chosen_or(&["employee"])?,
            ["outbox", "republish"],
            body,
            self.dry_run,
            output,
        )
        .await
    }
}

async fn at_each(
    services: Vec<Service>,
    [side, action]: [&str; 2],
    mut body: Value,
    dry_run: bool,
    output: Output,
) -> Result<Exit> {
    body["dryRun"] = dry_run.into();
    let mut counts = Vec::new();
    let mut exit = Exit::Fine;
    for service in services {
        match service.post(&["diagnostics", side, action], &body).await {
            Ok(answer) => {
                counts.push(json!({ "service": service.name, "matched": answer["matched"] }))
            }
            Err(error) => exit = exit.max(complain(&error)),
        }
    }
    let matched: i64 = counts
        .iter()
        .filter_map(|count| count["matched"].as_i64())
        .sum();
    let rows = counts
        .iter()
        .map(|count| [text(&count["service"]), text(&count["matched"])]);
    let summary = json!({ "matched": matched, "dryRun": dry_run, "services": counts });
    output.print(&summary, || {
        table(
            ["SERVICE", if dry_run { "WOULD CHANGE" } else { "CHANGED" }],
            rows,
        )
    });
    Ok(exit)
}
