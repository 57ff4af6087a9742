//! The web application for HR, recruiters and IT.
//!
//! The desk has no database and no rights of its own. It renders each page from the services'
//! public API, which it calls with its user's token. Every job can be done with links and forms,
//! and the script only improves them.
//!
//! A request takes this way:
//!
//! 1. `router` matches it, and `middleware::auth` signs the user in. It gives the handler a
//!    `RequestContext` (the user and the services) and a `RequestInput` (the query and the form).
//! 2. A handler in `pages` checks a `Permission`, calls the services through `api`, and fills the
//!    templates of `view`. A handler that changes something describes a `form::Form`.
//! 3. The handler returns the page's content, a redirect or a `PageError` (see `response`), and
//!    `middleware::layout` makes a whole HTML page of it.
//!
//! `sign_in` has the OpenID Connect client and the sessions.

mod api;
mod company;
mod context;
mod cookies;
mod error;
mod form;
mod header_limits;
mod input;
mod lookup;
mod middleware;
mod pages;
mod permission;
mod response;
mod router;
mod services;
mod settings;
mod sign_in;
mod state;
mod view;
mod words;

use std::{ffi::OsString, process::ExitCode};

use clap::Parser;
use http_server::Standalone;

use crate::{
    settings::{Command, Settings},
    state::AppState,
};

/// Runs the desk with these command-line arguments until SIGTERM or Ctrl-C.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let settings = Settings::parse_from(arguments);
    let program = Standalone {
        name: "desk",
        address: settings.http_addr,
        log_format: settings.log_format,
    };

    match settings.command {
        Some(Command::Health) => program.check_health(),
        None => program.serve(|| {
            let app = AppState::new(&settings)?;
            let hosts = settings
                .auth_mode
                .hosts(&settings.allowed_hosts, app.public_url.as_ref());
            let router = router::router(app)?;
            Ok(http_server::Application { router, hosts })
        }),
    }
}
