//! `flow`: the events that share a correlation id, as a tree of causes.

use anyhow::Result;
use chrono::{DateTime, Utc};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Exit,
    connection::Connection,
    output::{Output, complain, items, table, text},
};

#[derive(Args)]
pub struct Options {
    /// As in an answer's X-Correlation-Id header
    correlation_id: String,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let (flow, failures) = Flow::fetch(connection, &self.correlation_id).await?;
        output.print(&json!(flow), || flow.tree());
        let absent = if flow.events.is_empty() {
            Exit::Attention
        } else {
            Exit::Fine
        };
        Ok(failures.iter().map(complain).fold(absent, Exit::max))
    }
}

#[derive(Default, Serialize)]
pub struct Flow {
    pub events: Vec<Value>,
    unreachable: Vec<String>,
    truncated: bool,
}

fn instant(value: &Value) -> Option<DateTime<Utc>> {
    value.as_str()?.parse().ok()
}

fn between(from: &Value, to: &Value) -> Option<String> {
    Some(format!(
        "{} ms",
        (instant(to)? - instant(from)?).num_milliseconds().max(0)
    ))
}

impl Flow {
    /// Asks each service itself, so that it works whatever their `PEER_URLS` say.
    pub async fn fetch(
        connection: &Connection,
        correlation_id: &str,
    ) -> Result<(Self, Vec<anyhow::Error>)> {
        let mut flow = Self::default();
        let mut failures = Vec::new();
        for service in connection.chosen()? {
            match service
                .get(
                    &["diagnostics", "flows", correlation_id],
                    &[("local", "true".into())],
                )
                .await
            {
                Ok(part) => {
                    flow.events.extend(items(&part["events"]).cloned());
                    flow.truncated |= part["truncated"] == true;
                }
                Err(error) => {
                    flow.unreachable.push(service.name);
                    failures.push(error);
                }
            }
        }
        flow.events
            .sort_by_key(|event| instant(&event["occurredAtUtc"]));
        Ok((flow, failures))
    }

    pub fn tree(&self) -> String {
        if self.events.is_empty() {
            return "No event has this correlation id.".into();
        }
        let is_root = |event: &&Value| {
            !self
                .events
                .iter()
                .any(|cause| cause["eventId"] == event["causationId"])
        };
        let mut rows = Vec::new();
        self.events
            .iter()
            .filter(is_root)
            .for_each(|root| self.add_branch(root, 0, &mut rows));
        let note = if self.truncated {
            "\nOnly each service's newest 500 events are shown."
        } else {
            ""
        };
        table(["AT", "EVENT", "FROM", "STATUS", "CONSUMERS"], rows) + note
    }

    fn add_branch(&self, event: &Value, depth: usize, rows: &mut Vec<[String; 5]>) {
        let delivery = |delivery: &Value| {
            let after = between(&event["occurredAtUtc"], &delivery["atUtc"])
                .map(|time| format!(" after {time}"));
            format!(
                "{} {}{}",
                text(&delivery["consumer"]),
                text(&delivery["status"]),
                after.unwrap_or_default()
            )
        };
        let indent = depth
            .checked_sub(1)
            .map(|above| format!("{}└─ ", "   ".repeat(above)))
            .unwrap_or_default();
        rows.push([
            format!(
                "+{}",
                between(&self.events[0]["occurredAtUtc"], &event["occurredAtUtc"])
                    .unwrap_or_default()
            ),
            indent + &text(&event["eventType"]),
            text(&event["sourceService"]),
            text(&event["status"]),
            items(&event["deliveries"])
                .map(delivery)
                .collect::<Vec<_>>()
                .join(", "),
        ]);
        for effect in self
            .events
            .iter()
            .filter(|effect| effect["causationId"] == event["eventId"])
        {
            self.add_branch(effect, depth + 1, rows);
        }
    }
}
