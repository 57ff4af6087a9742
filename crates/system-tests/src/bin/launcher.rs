//! `launcher PROGRAM ARGUMENTS…` runs a service or `staffctl`. Cargo gives a test only its own package's binaries.

use std::{env::args_os, process::ExitCode};

use staffrelay_system_tests::SERVICES;

fn main() -> ExitCode {
    let (arguments, program) = (args_os().skip(1), std::env::args().nth(1).unwrap_or_default());
    match SERVICES.iter().find(|listed| listed.name == program) {
        Some(listed) => (listed.service)().run(arguments),
        None => staffctl::run(arguments),
    }
}
