//! `webhooks`: a tenant's endpoints.

use anyhow::Result;
use clap::{Args, Subcommand};
use client::Service;
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    output::{Output, items, table, text, warn_of},
};

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Args)]
struct Details {
    /// The routing keys that it takes, such as `employee.*`. May be repeated. Default: all
    #[arg(long = "type", value_name = "PATTERN", value_delimiter = ',')]
    types: Vec<String>,
    #[arg(long)]
    description: Option<String>,
}

impl Details {
    fn body(self, url: Option<String>) -> Value {
        let types = Some(self.types).filter(|types| !types.is_empty());
        let mut body = json!({ "url": url, "eventTypes": types, "description": self.description });
        body.as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        body
    }
}

#[derive(Subcommand)]
enum Action {
    /// List the endpoints, with their backlogs and errors (the default)
    List,
    /// Add an endpoint, and print its secret, this once
    Add {
        url: String,
        #[command(flatten)]
        details: Details,
    },
    /// Change an endpoint
    Change {
        id: Uuid,
        #[arg(long)]
        url: Option<String>,
        #[command(flatten)]
        details: Details,
    },
    /// Delete an endpoint, with its backlog
    Delete { id: Uuid },
    /// Send a test event, and exit with 1 unless it is delivered
    Test { id: Uuid },
    /// Send nothing until it is resumed
    Pause { id: Uuid },
    /// Send again, and try at once whatever waits for a retry
    Resume { id: Uuid },
    /// Print a new secret; the one before it also signs for 24 hours
    RotateSecret { id: Uuid },
    /// Send events from the feed again
    Replay {
        id: Uuid,
        /// A cursor, as `staffctl events` prints it. Default: all that the feed keeps
        #[arg(long, value_name = "CURSOR")]
        after: Option<String>,
    },
    /// List the last attempts, newest first
    Attempts {
        id: Uuid,
        /// Only those that failed
        #[arg(long)]
        failed: bool,
        #[arg(long, default_value_t = 20)]
        limit: u16,
    },
}

async fn act(service: &Service, id: Uuid, action: &str, body: Value) -> Result<Value> {
    service
        .post(&["api", "webhooks", &id.to_string(), action], &body)
        .await
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let service = connection.integration()?;
        let at = |method: Method, id: Uuid| {
            service.request(method, &["api", "webhooks", &id.to_string()])
        };
        let webhook = match self.action.unwrap_or(Action::List) {
            Action::Add { url, details } => {
                service
                    .post(&["api", "webhooks"], &details.body(Some(url)))
                    .await?
            }
            Action::Change { id, url, details } => {
                service
                    .json(at(Method::PATCH, id).json(&details.body(url)))
                    .await?
            }
            Action::Pause { id } => act(&service, id, "pause", json!({})).await?,
            Action::Resume { id } => act(&service, id, "resume", json!({})).await?,
            Action::RotateSecret { id } => act(&service, id, "rotate-secret", json!({})).await?,
            Action::Replay { id, after } => {
                act(&service, id, "replay", json!({ "after": after })).await?
            }
            Action::List => {
                let list = service
                    .get(&["api", "webhooks"], &[("limit", "500".to_owned())])
                    .await?;
                output.print(&list, || describe(items(&list["items"])));
                return Ok(Exit::Fine);
            }
            Action::Delete { id } => {
                service.send(at(Method::DELETE, id)).await?;
                output.print(&json!({ "id": id, "deleted": true }), || {
                    "Deleted.".to_owned()
                });
                return Ok(Exit::Fine);
            }
            Action::Test { id } => {
                let attempt = act(&service, id, "test", json!({})).await?;
                output.print(&attempt, || describe_attempts([&attempt]));
                return Ok(if attempt["error"].is_null() {
                    Exit::Fine
                } else {
                    Exit::Attention
                });
            }
            Action::Attempts { id, failed, limit } => {
                let query = Vec::from_iter(
                    [("limit", limit.to_string())]
                        .into_iter()
                        .chain(failed.then(|| ("failed", "true".to_owned()))),
                );
                let list = service
                    .get(&["api", "webhooks", &id.to_string(), "attempts"], &query)
                    .await?;
                output.print(&list, || describe_attempts(items(&list["items"])));
                return Ok(Exit::Fine);
            }
        };
        warn_of(&webhook);
        let secret = webhook
            .get("secret")
            .map(|secret| format!("\n\nIts secret, which is not shown again: {}", text(secret)));
        output.print(&webhook, || {
            describe([&webhook]) + &secret.unwrap_or_default()
        });
        Ok(Exit::Fine)
    }
}

fn describe<'a>(webhooks: impl IntoIterator<Item = &'a Value>) -> String {
    let row = |webhook: &Value| {
        let status = match (
            webhook["pausedReason"].as_str(),
            webhook["failingSinceUtc"].is_null(),
        ) {
            (Some(reason), _) => format!("Paused ({reason})"),
            (None, true) => "Active".to_owned(),
            (None, false) => "Active, failing".to_owned(),
        };
        let error = webhook["lastErrorAtUtc"]
            .as_str()
            .and_then(|at| at.get(..19));
        let error = error.map_or("-".to_owned(), |at| {
            format!("{at} {}", text(&webhook["lastError"]))
        });
        let types = Vec::from_iter(items(&webhook["eventTypes"]).map(text)).join(",");
        [
            text(&webhook["id"]),
            status,
            text(&webhook["backlog"]),
            types,
            text(&webhook["url"]),
            error,
        ]
    };
    table(
        ["ID", "STATUS", "BACKLOG", "TYPES", "URL", "LAST ERROR"],
        webhooks.into_iter().map(row),
    )
}

fn describe_attempts<'a>(attempts: impl IntoIterator<Item = &'a Value>) -> String {
    let fields = [
        "atUtc",
        "eventType",
        "eventId",
        "statusCode",
        "durationMs",
        "error",
    ];
    let rows = attempts
        .into_iter()
        .map(|attempt| fields.map(|field| text(&attempt[field])));
    table(["AT", "TYPE", "EVENT", "STATUS", "MS", "ERROR"], rows)
}
