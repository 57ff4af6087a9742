//! Installations whose services have not been started yet, so that a test can change their
//! settings.

use system_tests::{Programs, System};

/// The repository's root folder.
pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The employee, recruitment and asset services' databases and queues.
pub async fn new_system() -> System {
    System::new(launcher()).await
}

/// As [`new_system`], with the integration service's too.
pub async fn integrated_system() -> System {
    System::integrated(launcher()).await
}

/// One program that can run as any service, so that Cargo builds them all before the tests.
fn launcher() -> Programs {
    Programs::Launcher(env!("CARGO_BIN_EXE_launcher").into())
}
