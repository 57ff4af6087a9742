//! The operator's command line: a client of the services' HTTP APIs.

mod connection;
mod demo;
mod disagreements;
mod events;
mod export;
mod flow;
mod import;
mod import_advice;
mod import_report;
mod kind;
mod lists;
mod messages;
mod output;
mod privacy;
mod progress;
mod repair;
mod rewinds;
mod status;
mod token;
mod webhooks;

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use client::Unreachable;
pub use client::http_client;

use self::{connection::Connection, output::Output};

const EXIT_CODES: &str = "Exit codes:
  0  done; for `status`, all is well
  1  refused or failed; for `status` and `erasure`, something needs attention
  2  bad usage
  3  a service cannot be reached";

/// How a command ended. The worst of several counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Fine = 0,
    Attention = 1,
    Unreachable = 3,
}

impl Exit {
    fn of(error: &anyhow::Error) -> Self {
        if error.is::<Unreachable>() {
            Self::Unreachable
        } else {
            Self::Attention
        }
    }
}

/// Inspect and repair StaffRelay's outboxes and inboxes, and move staff and assets in and out
#[derive(Parser)]
#[command(name = "staffctl", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    /// Show each service's backlog, receipts, dead letters and rewinds
    Status(status::Options),
    /// List messages, or show one with its payload
    Messages(messages::Options),
    /// Show everything that followed from one request
    Flow(flow::Options),
    /// Try dead letters again, or send Processed events to one queue
    Replay(repair::Options),
    /// Give dead letters up for good; the present state is sent in their place
    Discard(repair::Options),
    /// Stop waiting for a retired consumer's receipts
    Waive(repair::Waiver),
    /// Announce employees' present state again, for a new subscriber or one that has fallen behind
    Republish(repair::Republication),
    /// List the times that a database went back, or show what one lost
    Rewinds(rewinds::Options),
    /// List the discarded events that a consumer still lacks
    Disagreements,
    /// Say that a rewind's losses or a disagreement are dealt with, or that a Foreign database is
    /// the right one
    Acknowledge(rewinds::Acknowledgement),
    /// Create and update employees or assets from a CSV file or a workbook
    Import(import::Import),
    /// Write employees or assets as a CSV file or a workbook
    Export(export::Export),
    /// Gather all that the services hold on one person, as JSON
    PersonalData(privacy::Person),
    /// Erase one person's data in every service, for good
    Erase(privacy::Erase),
    /// Show which consumers have handled a person's erasure
    Erasure(privacy::Person),
    /// Print a tenant's events from the feed, or follow them as they come
    Events(events::Options),
    /// List a tenant's webhooks, or add, test, pause or replay one
    Webhooks(webhooks::Options),
    /// Mint an HS256 token
    Token(token::Options),
    /// Walk a hire and a leaver through the running system, and print their flows
    Demo,
}

impl Command {
    async fn run(self, connection: &Connection, output: Output) -> anyhow::Result<Exit> {
        match self {
            Self::Status(options) => options.run(connection, output).await,
            Self::Messages(options) => options.run(connection, output).await,
            Self::Flow(options) => options.run(connection, output).await,
            Self::Replay(options) => options.run("replay", connection, output).await,
            Self::Discard(options) => options.run("discard", connection, output).await,
            Self::Waive(waiver) => waiver.run(connection, output).await,
            Self::Republish(republication) => republication.run(connection, output).await,
            Self::Rewinds(options) => options.run(connection, output).await,
            Self::Disagreements => disagreements::list(connection, output).await,
            Self::Acknowledge(acknowledgement) => acknowledgement.run(connection, output).await,
            Self::Import(import) => import.run(connection, output).await,
            Self::Export(export) => export.run(connection).await,
            Self::PersonalData(person) => person.gather(connection).await,
            Self::Erase(erase) => erase.run(connection, output).await,
            Self::Erasure(person) => person.show_erasure(connection, output).await,
            Self::Events(options) => options.run(connection, output).await,
            Self::Webhooks(options) => options.run(connection, output).await,
            Self::Token(options) => options.run(connection, output),
            Self::Demo => demo::run(connection, output).await,
        }
    }
}

/// Runs the command that the arguments name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let Arguments {
        command,
        json,
        connection,
    } = Arguments::parse_from(arguments);
    let outcome = || match command {
        Some(command) => {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?;
            runtime.block_on(command.run(&connection, Output { json }))
        }
        None => Ok(Arguments::command().print_help().map(|()| Exit::Fine)?),
    };
    ExitCode::from(outcome().unwrap_or_else(|error| output::complain(&error)) as u8)
}
