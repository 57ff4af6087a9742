//! The commands. Each module has a command's flags, its calls and its output.

mod demo;
mod disagreements;
mod events;
mod export;
mod flow;
mod import;
mod messages;
mod privacy;
mod repair;
mod rewinds;
mod selection;
mod status;
mod token;
mod webhooks;

use clap::Subcommand;

use crate::{connection::Connection, exit::Exit, output::Output};

#[derive(Subcommand)]
pub enum Command {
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
    pub async fn run(self, connection: &Connection, output: Output) -> anyhow::Result<Exit> {
        match self {
            Self::Status(options) => options.run(connection, output).await,
            Self::Messages(options) => options.run(connection, output).await,
            Self::Flow(options) => options.run(connection, output).await,
            Self::Replay(options) => {
                options
                    .run(repair::Action::Replay, connection, output)
                    .await
            }
            Self::Discard(options) => {
                options
                    .run(repair::Action::Discard, connection, output)
                    .await
            }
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
