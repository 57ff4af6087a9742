//! `webhooks`: a tenant's endpoints.

use anyhow::Result;
use api_types::{
    common::{Empty, Page},
    integration::{Attempt, EventPattern, NewWebhook, Webhook, WebhookChanges, WebhookReplay},
    values::Note,
};
use chrono::SecondsFormat;
use clap::{Args, Subcommand};
use client::Service;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use crate::{
    connection::Connection,
    exit::Exit,
    lists::MAX_PAGE_SIZE,
    output::{
        ABSENT, Output, optional, print_warnings, printable, printable_list, table, timestamp,
    },
    with_json::WithJson,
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
    fn event_types(&self) -> Option<Vec<EventPattern>> {
        if self.types.is_empty() {
            return None;
        }
        Some(self.types.iter().cloned().map(EventPattern).collect())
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

/// An endpoint after a change. The service sends a secret only when it is new.
#[derive(Deserialize)]
struct ChangedWebhook {
    #[serde(flatten)]
    webhook: Webhook,

    secret: Option<String>,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let webhooks = Webhooks {
            service: connection.integration()?,
            output,
        };
        match self.action.unwrap_or(Action::List) {
            Action::List => webhooks.list().await,
            Action::Add { url, details } => webhooks.add(url, details).await,
            Action::Change { id, url, details } => webhooks.change(id, url, details).await,
            Action::Delete { id } => webhooks.delete(id).await,
            Action::Test { id } => webhooks.test(id).await,
            Action::Pause { id } => webhooks.act(id, "pause", Empty {}).await,
            Action::Resume { id } => webhooks.act(id, "resume", Empty {}).await,
            Action::RotateSecret { id } => webhooks.act(id, "rotate-secret", Empty {}).await,
            Action::Replay { id, after } => {
                webhooks.act(id, "replay", WebhookReplay { after }).await
            }
            Action::Attempts { id, failed, limit } => {
                let query = AttemptsQuery {
                    limit,
                    failed: failed.then_some(true),
                };
                webhooks.attempts(id, query).await
            }
        }
    }
}

#[derive(Serialize)]
struct AttemptsQuery {
    limit: u16,
    failed: Option<bool>,
}

struct Webhooks {
    service: Service,
    output: Output,
}

impl Webhooks {
    async fn list(&self) -> Result<Exit> {
        let path = ["api", "webhooks"];
        let query = [("limit", MAX_PAGE_SIZE)];
        let page: WithJson<Page<Webhook>> = self.service.get_json_with(&path, &query).await?;

        self.output.print(&page, || describe(&page.items));
        Ok(Exit::Success)
    }

    async fn add(&self, url: String, details: Details) -> Result<Exit> {
        let webhook = NewWebhook {
            url,
            event_types: details.event_types(),
            description: details.description.map(Note::from),
        };
        let added = self
            .service
            .post_json(&["api", "webhooks"], &webhook)
            .await?;
        Ok(self.print_changed(&added))
    }

    async fn change(&self, id: Uuid, url: Option<String>, details: Details) -> Result<Exit> {
        let changes = WebhookChanges {
            url,
            event_types: details.event_types(),
            description: details.description.map(|text| Some(Note::from(text))),
        };
        let path = ["api", "webhooks", &id.to_string()];
        let request = self.service.request(Method::PATCH, &path).json(&changes);
        let changed = self.service.execute_json(request).await?;
        Ok(self.print_changed(&changed))
    }

    async fn act(&self, id: Uuid, action: &str, body: impl Serialize) -> Result<Exit> {
        let path = ["api", "webhooks", &id.to_string(), action];
        let changed = self.service.post_json(&path, &body).await?;
        Ok(self.print_changed(&changed))
    }

    async fn delete(&self, id: Uuid) -> Result<Exit> {
        let path = ["api", "webhooks", &id.to_string()];
        let request = self.service.request(Method::DELETE, &path);
        self.service.execute(request).await?;

        let data = json!({ "id": id, "deleted": true });
        self.output.print(&data, || "Deleted.".to_owned());
        Ok(Exit::Success)
    }

    async fn test(&self, id: Uuid) -> Result<Exit> {
        let path = ["api", "webhooks", &id.to_string(), "test"];
        let attempt: WithJson<Attempt> = self.service.post_json(&path, &Empty {}).await?;

        self.output
            .print(&attempt, || describe_attempts([&*attempt]));
        match attempt.error {
            None => Ok(Exit::Success),
            Some(_) => Ok(Exit::Attention),
        }
    }

    async fn attempts(&self, id: Uuid, query: AttemptsQuery) -> Result<Exit> {
        let path = ["api", "webhooks", &id.to_string(), "attempts"];
        let page: WithJson<Page<Attempt>> = self.service.get_json_with(&path, &query).await?;

        self.output.print(&page, || describe_attempts(&page.items));
        Ok(Exit::Success)
    }

    fn print_changed(&self, changed: &WithJson<ChangedWebhook>) -> Exit {
        print_warnings(&changed.webhook.warnings);
        self.output.print(changed, || {
            let mut text = describe([&changed.webhook]);
            if let Some(secret) = &changed.secret {
                text += "\n\nIts secret, which is not shown again: ";
                text += &printable(secret);
            }
            text
        });
        Exit::Success
    }
}

fn describe<'a>(webhooks: impl IntoIterator<Item = &'a Webhook>) -> String {
    let headers = ["ID", "STATUS", "BACKLOG", "TYPES", "URL", "LAST ERROR"];
    table(headers, webhooks.into_iter().map(cells))
}

fn cells(webhook: &Webhook) -> [String; 6] {
    let standing = &webhook.standing;
    let status = match webhook.paused_reason {
        Some(reason) => format!("Paused ({reason})"),
        None if standing.failing_since_utc.is_some() => "Active, failing".to_owned(),
        None => "Active".to_owned(),
    };
    let last_error = match standing.last_error_at_utc {
        Some(at) => {
            let error = optional(standing.last_error.as_ref());
            format!("{} {error}", timestamp(at))
        }
        None => ABSENT.to_owned(),
    };

    [
        webhook.id.to_string(),
        status,
        standing.backlog.to_string(),
        printable_list(&webhook.event_types, ","),
        printable(&webhook.url),
        last_error,
    ]
}

fn describe_attempts<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> String {
    let rows = attempts.into_iter().map(|attempt| {
        [
            attempt.at_utc.to_rfc3339_opts(SecondsFormat::AutoSi, true),
            printable(&attempt.event_type),
            attempt.event_id.to_string(),
            optional(attempt.status_code),
            attempt.duration_ms.to_string(),
            optional(attempt.error.as_ref()),
        ]
    });
    table(["AT", "TYPE", "EVENT", "STATUS", "MS", "ERROR"], rows)
}
