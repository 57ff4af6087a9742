//! The operator's command line: a client of the services' HTTP APIs.
//!
//! The doc comments on the commands and their flags are the text of `--help`.

mod commands;
mod connection;
mod exit;
mod kind;
mod lists;
mod output;
mod progress;
mod with_json;

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser};
pub use client::http_client;

use self::{
    commands::Command,
    connection::Connection,
    exit::{EXIT_CODES, Exit},
    output::{Output, report_error},
};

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

impl Arguments {
    fn run(self) -> anyhow::Result<Exit> {
        let Some(command) = self.command else {
            Self::command().print_help()?;
            return Ok(Exit::Success);
        };
        let output = if self.json {
            Output::Json
        } else {
            Output::Text
        };

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(command.run(&self.connection, output))
    }
}

/// Runs the command that the arguments name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let exit = Arguments::parse_from(arguments)
        .run()
        .unwrap_or_else(report_error);
    ExitCode::from(exit as u8)
}
