//! `events`: a tenant's feed, one event to a line.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Args;
use client::{Service, Unreachable, is_busy};
use reqwest::Method;
use serde_json::Value;

use crate::{
    Exit,
    connection::Connection,
    output::{Output, items, text, warn_of},
};

const PAGE: usize = 500;
const WAIT: Duration = Duration::from_secs(25);
const PAUSE_AFTER_A_FAILURE: Duration = Duration::from_secs(1);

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

fn describe(event: &Value) -> String {
    let [at, kind, aggregate, version] = [
        "occurredAtUtc",
        "eventType",
        "aggregateId",
        "aggregateVersion",
    ]
    .map(|field| text(&event[field]));
    format!("{at}  {kind:28}  {aggregate}  v{version}")
}

impl Options {
    async fn page(&self, service: &Service, after: &str, wait: Duration) -> Result<Value> {
        let limit = PAGE.to_string();
        let seconds = wait.as_secs().to_string();
        let query = [
            ("after", after),
            ("type", &self.types.join(",")),
            ("limit", &limit),
            ("wait", &seconds),
        ];
        service
            .json(
                service
                    .request(Method::GET, &["api", "events"])
                    .query(&query)
                    .timeout(wait + WAIT),
            )
            .await
    }

    async fn next_page(&self, service: &Service, after: &str) -> Result<Value> {
        let mut is_told = false;
        loop {
            match self
                .page(
                    service,
                    after,
                    if self.follow { WAIT } else { Duration::ZERO },
                )
                .await
            {
                Err(error) if self.follow && (error.is::<Unreachable>() || is_busy(&error)) => {
                    if !std::mem::replace(&mut is_told, true) {
                        eprintln!("warning: {}; trying again", text(&error.to_string().into()));
                    }
                    tokio::time::sleep(PAUSE_AFTER_A_FAILURE).await;
                }
                page => return page,
            }
        }
    }

    /// Keeps in `cursor` the place up to which all is printed. With `--json` each line is an
    /// envelope.
    async fn print(
        &self,
        service: &Service,
        output: Output,
        cursor: &mut Option<String>,
    ) -> Result<()> {
        // The first page does not wait, so that `latest` becomes a cursor, and a wrong address is
        // told, at once.
        let mut page = self
            .page(
                service,
                self.after.as_deref().unwrap_or_default(),
                Duration::ZERO,
            )
            .await?;
        warn_of(&page);
        loop {
            for event in items(&page["items"]) {
                let line = if output.json {
                    event.to_string()
                } else {
                    describe(event)
                };
                match writeln!(io::stdout(), "{line}") {
                    // A reader such as `head` has had enough, and where it stopped is not known.
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                        *cursor = None;
                        return Ok(());
                    }
                    written => written.context("cannot write the events")?,
                }
            }
            let after = cursor.insert(text(&page["nextCursor"]));
            if !self.follow && items(&page["items"]).count() < PAGE {
                return Ok(());
            }
            page = self.next_page(service, after).await?;
        }
    }

    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let service = connection.integration()?;
        let mut cursor = None;
        let ended = tokio::select! {
            ended = self.print(&service, output, &mut cursor) => ended.map(|()| Exit::Fine),
            Ok(()) = tokio::signal::ctrl_c() => Ok(if self.follow { Exit::Fine } else { Exit::Attention }),
        };
        if let Some(cursor) = cursor {
            eprintln!("To go on from here: --after {cursor}");
        }
        ended
    }
}
