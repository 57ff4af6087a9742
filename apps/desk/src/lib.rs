//! The web application for HR, recruiters and IT.
//!
//! It has no database and no rights of its own: each page is rendered from the services' public
//! API, which it calls with its user's token. Links and forms carry every job, and the script only
//! improves them.

mod api;
mod company;
mod cookies;
mod entry;
mod form;
mod gate;
mod header_limits;
mod lookup;
mod outcome;
mod pages;
mod rights;
mod router;
mod settings;
mod sign_in;
mod state;
mod trouble;
mod view;
mod visit;

use std::{ffi::OsString, process::ExitCode};

use clap::Parser;
use service_host::Alone;

use crate::{
    settings::{Settings, Task},
    state::Desk,
};

/// Runs the desk with these command-line arguments until SIGTERM or Ctrl-C.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let settings = Settings::parse_from(arguments);
    let program = Alone {
        name: "desk",
        address: settings.http_addr,
        log_format: settings.log_format,
    };
    match settings.task {
        Some(Task::Health) => program.check_health(),
        None => program.serve(|| {
            let desk = Desk::new(&settings)?;
            let hosts = settings
                .auth_mode
                .hosts(&settings.allowed_hosts, desk.public_url.as_ref());
            Ok((router::router(desk)?, hosts))
        }),
    }
}
