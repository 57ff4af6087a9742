//! A service's program: it reads the command line, and then serves or checks its health.

use std::{ffi::OsString, process::ExitCode};

use clap::{Command, CommandFactory};
use http_server::process;

use crate::{
    replica,
    service::Service,
    settings::{Action, Settings},
    telemetry::Telemetry,
};

impl Service {
    /// Runs the service with these command-line arguments until SIGTERM or Ctrl-C.
    pub fn run(self, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
        self.run_program(arguments.into_iter().collect())
    }

    /// It is not generic, so that it is compiled once, and not in each service.
    fn run_program(self, arguments: Vec<OsString>) -> ExitCode {
        let matches = self.command_line().get_matches_from(arguments);
        let settings = Settings::from_matches(&matches);
        let start_own_work = (self.own_settings.parse)(&matches);

        process::run(
            || Telemetry::start(self.name, &settings),
            async |telemetry| match settings.action {
                Some(Action::Health) => process::check_health(settings.http_addr).await,
                None => replica::serve(&self, &settings, start_own_work, telemetry).await,
            },
        )
    }

    fn command_line(&self) -> Command {
        let default_address = format!("127.0.0.1:{}", self.port);
        (self.own_settings.add_arguments)(Settings::command())
            .name(self.name)
            .about(self.about)
            .long_about(None)
            .mut_arg("http_addr", |argument| {
                argument.required(false).default_value(default_address)
            })
    }
}
