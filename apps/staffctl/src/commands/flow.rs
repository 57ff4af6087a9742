//! `flow`: the events that share a correlation id, as a tree of causes.

use anyhow::Result;
use api_types::diagnostics::{DeliveryRow, FlowQuery, OutboxRow};
use chrono::{DateTime, Utc};
use clap::Args;
use serde::{Deserialize, Serialize};

use crate::{
    connection::Connection,
    exit::Exit,
    output::{Output, printable, printable_list, report_error, table},
    with_json::WithJson,
};

#[derive(Args)]
pub struct Options {
    /// As in an answer's X-Correlation-Id header
    correlation_id: String,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let (flow, failures) = Flow::fetch(connection, &self.correlation_id).await?;
        output.print(&flow, || flow.tree());

        let mut exit = if flow.events.is_empty() {
            Exit::Attention
        } else {
            Exit::Success
        };
        for failure in failures {
            exit = exit.max(report_error(failure));
        }
        Ok(exit)
    }
}

/// As [`api_types::diagnostics::Flow`], but its events keep their JSON.
#[derive(Default, Serialize, Deserialize)]
pub struct Flow {
    pub events: Vec<WithJson<OutboxRow>>,
    unreachable: Vec<String>,
    truncated: bool,
}

impl Flow {
    /// Asks each service itself, so that it works whatever their `PEER_URLS` say. It also gives the
    /// errors of the services whose events are missing.
    pub async fn fetch(
        connection: &Connection,
        correlation_id: &str,
    ) -> Result<(Self, Vec<client::Error>)> {
        let path = ["diagnostics", "flows", correlation_id];
        let query = FlowQuery { local: true };

        let mut flow = Self::default();
        let mut failures = Vec::new();
        for service in connection.chosen()? {
            match service.get_json_with::<Self>(&path, &query).await {
                Ok(part) => {
                    flow.events.extend(part.events);
                    flow.truncated |= part.truncated;
                }
                Err(error) => {
                    flow.unreachable.push(service.name);
                    failures.push(error);
                }
            }
        }
        flow.events.sort_by_key(|event| event.occurred_at_utc);
        Ok((flow, failures))
    }

    pub fn tree(&self) -> String {
        if self.events.is_empty() {
            return "No event has this correlation id.".into();
        }

        let mut rows = Vec::new();
        for event in &self.events {
            let is_root = !self.events.iter().any(|cause| is_caused_by(event, cause));
            if is_root {
                self.add_branch(event, 0, &mut rows);
            }
        }

        let mut text = table(["AT", "EVENT", "FROM", "STATUS", "CONSUMERS"], rows);
        if self.truncated {
            text += "\nOnly each service's newest 500 events are shown.";
        }
        text
    }

    /// Adds the row of an event, and then those of the events that it caused.
    fn add_branch(&self, event: &OutboxRow, depth: usize, rows: &mut Vec<[String; 5]>) {
        let flow_start = self.events[0].occurred_at_utc;
        let indent = match depth {
            0 => String::new(),
            _ => format!("{}└─ ", "   ".repeat(depth - 1)),
        };
        let deliveries: Vec<String> = event
            .deliveries
            .iter()
            .map(|delivery| describe_delivery(event, delivery))
            .collect();
        rows.push([
            format!("+{}", elapsed(flow_start, event.occurred_at_utc)),
            indent + &printable(&event.event_type),
            printable(&event.source_service),
            event.status.to_string(),
            printable_list(&deliveries, ", "),
        ]);

        for effect in &self.events {
            if is_caused_by(effect, event) {
                self.add_branch(effect, depth + 1, rows);
            }
        }
    }
}

fn is_caused_by(effect: &OutboxRow, cause: &OutboxRow) -> bool {
    effect.causation_id == Some(cause.event_id)
}

fn describe_delivery(event: &OutboxRow, delivery: &DeliveryRow) -> String {
    let mut text = format!("{} {}", delivery.consumer, delivery.status);
    if let Some(at) = delivery.at_utc {
        text += &format!(" after {}", elapsed(event.occurred_at_utc, at));
    }
    text
}

/// It is never negative, though the two times may come from different clocks.
fn elapsed(from: DateTime<Utc>, to: DateTime<Utc>) -> String {
    format!("{} ms", (to - from).num_milliseconds().max(0))
}
