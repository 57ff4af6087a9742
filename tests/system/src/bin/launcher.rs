//! `launcher PROGRAM ARGUMENTS…` runs a service, `desk` or `staffctl`. Cargo gives a test only its
//! own package's binaries.
//!
//! With `NEXT_MIGRATION`, a service has that SQL as one more migration, as its next release might.

use std::{env::args_os, process::ExitCode};

use system_tests::every_service;

fn main() -> ExitCode {
    let arguments = args_os().skip(1);
    let program = std::env::args().nth(1).unwrap_or_default();
    match every_service().find(|listed| listed.name == program) {
        Some(listed) => {
            let mut service = (listed.service)();
            if let Ok(sql) = std::env::var("NEXT_MIGRATION") {
                service = service.with_next_migration(("next", sql.leak()));
            }
            service.run(arguments)
        }

        None if program == "desk" => desk::run(arguments),
        None => staffctl::run(arguments),
    }
}
