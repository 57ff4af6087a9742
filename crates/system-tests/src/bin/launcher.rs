//! `launcher PROGRAM ARGUMENTS…` runs any of the four programs. Cargo gives a test only its own package's binaries.

use std::{env::args_os, process::ExitCode};

fn main() -> ExitCode {
    let arguments = args_os().skip(1);
    match std::env::args().nth(1).as_deref() {
        Some("employee-service") => employee_service::service().run(arguments),
        Some("recruitment-service") => recruitment_service::service().run(arguments),
        Some("asset-service") => asset_service::service().run(arguments),
        _ => staffctl::run(arguments),
    }
}
