//! `events`: a tenant's feed, one event to a line.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, Result};
use api_types::integration::{FeedPage, FeedQuery};
use clap::Args;
use client::{ErrorKind, Service};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    connection::Connection,
    exit::Exit,
    lists::MAX_PAGE_SIZE,
    output::{Output, optional, print_warnings, printable},
};

/// How long the service may hold a request while there are no events.
const LONG_POLL: Duration = Duration::from_secs(25);

/// How long an answer may take beyond that wait.
const READ_TIMEOUT: Duration = Duration::from_secs(25);

const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Options {
    /// Go on printing events as they come, also through a restart of the service
    #[arg(long, short)]
    follow: bool,

    /// A cursor from an earlier run, or `latest`. Default: the oldest event that is kept
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,

    /// Only these routing keys, such as `employee.*`. May be repeated
    #[arg(long = "type", value_name = "PATTERN")]
    types: Vec<String>,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let service = connection.integration()?;
        let exit_on_interrupt = if self.follow {
            Exit::Success
        } else {
            Exit::Attention
        };

        let mut cursor = None;
        let outcome = tokio::select! {
            outcome = self.print(&service, output, &mut cursor) => outcome,
            Ok(()) = tokio::signal::ctrl_c() => Ok(exit_on_interrupt),
        };
        if let Some(cursor) = cursor {
            eprintln!("To go on from here: --after {cursor}");
        }
        outcome
    }

    /// Prints page after page. All events up to `cursor` are printed, whenever this is interrupted.
    async fn print(
        &self,
        service: &Service,
        output: Output,
        cursor: &mut Option<String>,
    ) -> Result<Exit> {
        // The first page does not wait, so that `latest` becomes a cursor at once, and a wrong
        // address is reported at once.
        let start = self.after.as_deref().unwrap_or_default();
        let mut page = self.fetch_page(service, start, Duration::ZERO).await?;
        print_warnings(&page.warnings);

        loop {
            for event in &page.items {
                match writeln!(io::stdout(), "{}", line(event, output)?) {
                    // A reader such as `head` has had enough, and where it stopped is not known.
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                        *cursor = None;
                        return Ok(Exit::Success);
                    }
                    written => written.context("cannot write the events")?,
                }
            }

            let after = cursor.insert(printable(&page.next_cursor));
            page = if self.follow {
                self.wait_for_page(service, after).await?
            } else if page.items.len() < MAX_PAGE_SIZE {
                return Ok(Exit::Success);
            } else {
                self.fetch_page(service, after, Duration::ZERO).await?
            };
        }
    }

    /// Tries again for as long as the service is away or busy.
    async fn wait_for_page(
        &self,
        service: &Service,
        after: &str,
    ) -> Result<FeedPage, client::Error> {
        let mut has_warned = false;
        loop {
            match self.fetch_page(service, after, LONG_POLL).await {
                Err(error) if matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::Busy) => {
                    if !has_warned {
                        eprintln!("warning: {}; trying again", printable(&error.to_string()));
                        has_warned = true;
                    }
                    tokio::time::sleep(RETRY_DELAY).await;
                }
                answer => return answer,
            }
        }
    }

    async fn fetch_page(
        &self,
        service: &Service,
        after: &str,
        wait: Duration,
    ) -> Result<FeedPage, client::Error> {
        let query = FeedQuery {
            after: Some(after.to_owned()),
            types: Some(self.types.join(",")),
            limit: Some(MAX_PAGE_SIZE as u64),
            wait: Some(wait.as_secs().to_string()),
            total: None,
        };
        let request = service
            .request(Method::GET, &["api", "events"])
            .query(&query)
            .timeout(wait + READ_TIMEOUT);
        service.execute_json(request).await
    }
}

/// The fields of an event's envelope that people are shown.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    occurred_at_utc: Option<String>,
    event_type: Option<String>,
    aggregate_id: Option<String>,
    aggregate_version: Option<i64>,
}

fn line(event: &RawValue, output: Output) -> Result<String> {
    if output == Output::Json {
        let event: Value = serde_json::from_str(event.get())?;
        return Ok(event.to_string());
    }

    let envelope: Envelope = serde_json::from_str(event.get())?;
    Ok(format!(
        "{}  {:28}  {}  v{}",
        optional(envelope.occurred_at_utc),
        optional(envelope.event_type),
        optional(envelope.aggregate_id),
        optional(envelope.aggregate_version),
    ))
}
