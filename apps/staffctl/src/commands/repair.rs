//! `replay`, `discard`, `waive` and `republish`.

use anyhow::{Result, ensure};
use api_types::{
    diagnostics::{self, Matched, RepairOne},
    values::Name,
};
use clap::Args;
use client::Service;
use serde::Serialize;
use serde_json::json;
use uuid::Uuid;

use super::selection::{FoundRow, Row, Selection};
use crate::{
    connection::Connection,
    exit::Exit,
    output::{Output, printable, report_error, table},
    with_json::WithJson,
};

#[derive(Clone, Copy)]
pub enum Action {
    Replay,
    Discard,
}

impl Action {
    fn path_segment(self) -> &'static str {
        match self {
            Self::Replay => "replay",
            Self::Discard => "discard",
        }
    }
}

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
    pub async fn run(
        self,
        action: Action,
        connection: &Connection,
        output: Output,
    ) -> Result<Exit> {
        match self.selection.event_id {
            Some(event_id) => self.repair_one(action, event_id, connection, output).await,
            None => self.repair_many(action, connection, output).await,
        }
    }

    async fn repair_one(
        self,
        action: Action,
        event_id: Uuid,
        connection: &Connection,
        output: Output,
    ) -> Result<Exit> {
        // Several inboxes may have the event, and only those that gave it up can be meant.
        let mut found = self.selection.find(connection, event_id).await?;
        if found.iter().any(|found| found.row.is_dead_letter()) {
            found.retain(|found| found.row.is_dead_letter());
        }

        let path = [
            "diagnostics",
            self.selection.side(),
            "messages",
            &event_id.to_string(),
            action.path_segment(),
        ];
        let request = RepairOne {
            reason: self.reason.into(),
            queue: self.queue.map(Name::from),
        };
        let mut exit = Exit::Success;
        for FoundRow { service, .. } in found {
            let row: WithJson<Row> = service.post_json(&path, &request).await?;
            output.print(&row, || {
                format!("{}: {event_id} is now {}", service.name, row.status())
            });
            if row.is_dead_letter() {
                exit = Exit::Attention;
            }
        }
        Ok(exit)
    }

    async fn repair_many(
        self,
        action: Action,
        connection: &Connection,
        output: Output,
    ) -> Result<Exit> {
        ensure!(
            !self.selection.filters().is_empty(),
            "give an event id, or a filter such as --status DeadLettered"
        );
        let mut request = json!({
            "reason": self.reason,
            "queue": self.queue,
            "dryRun": self.dry_run,
        });
        for (name, value) in self.selection.filters_with_tenant(connection) {
            request[name] = value;
        }

        let repair = BulkRepair {
            path: &["diagnostics", self.selection.side(), action.path_segment()],
            request,
            dry_run: self.dry_run,
        };
        Ok(repair.run(connection.chosen()?, output).await)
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
        let repair = BulkRepair {
            path: &["diagnostics", "outbox", "waive"],
            request: diagnostics::Waiver {
                consumer: self.consumer.into(),
                reason: self.reason.into(),
                dry_run: self.dry_run,
            },
            dry_run: self.dry_run,
        };
        Ok(repair.run(connection.chosen()?, output).await)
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
        let repair = BulkRepair {
            path: &["diagnostics", "outbox", "republish"],
            request: diagnostics::Republication {
                aggregate_id: self.aggregate_id,
                // `--tenant` looks like a filter, and ignoring it would announce everyone.
                tenant_id: self.tenant_id.or(connection.tenant),
                reason: self.reason.into(),
                dry_run: self.dry_run,
            },
            dry_run: self.dry_run,
        };
        Ok(repair
            .run(connection.chosen_or(&["employee"])?, output)
            .await)
    }
}

/// A request that each service answers with the number of rows that it matched.
struct BulkRepair<'a, Request> {
    path: &'a [&'a str],
    request: Request,
    dry_run: bool,
}

#[derive(Serialize)]
struct ServiceCount {
    service: String,
    matched: i64,
}

impl<Request: Serialize> BulkRepair<'_, Request> {
    /// A service that fails is reported, and the others are still asked.
    async fn run(self, services: Vec<Service>, output: Output) -> Exit {
        let mut counts = Vec::new();
        let mut exit = Exit::Success;
        for service in services {
            match service.post_json(self.path, &self.request).await {
                Ok(Matched { matched }) => counts.push(ServiceCount {
                    service: service.name,
                    matched,
                }),
                Err(error) => exit = exit.max(report_error(error)),
            }
        }

        let total: i64 = counts.iter().map(|count| count.matched).sum();
        let summary = json!({ "matched": total, "dryRun": self.dry_run, "services": counts });
        output.print(&summary, || {
            let header = if self.dry_run {
                "WOULD CHANGE"
            } else {
                "CHANGED"
            };
            let rows = counts
                .iter()
                .map(|count| [printable(&count.service), count.matched.to_string()]);
            table(["SERVICE", header], rows)
        });
        exit
    }
}
