//! A database that went back in time, and was healed.

use system_tests::{EMPLOYEE, Person};

use super::steps::TENANTS;
use crate::installation::Installation;

/// Leaves a voided joiner, and a rewind that nobody has acknowledged.
pub async fn lose_a_joiner(installation: &mut Installation) {
    let hr = installation.api(EMPLOYEE, TENANTS[2]);
    hr.create("employees", Person::body()).await;
    installation.system.compare_notes().await;

    installation.replicas[EMPLOYEE].end("TERM").await;
    let backup = installation.system.databases[EMPLOYEE].back_up().await;
    resume(installation).await;
    hr.create("employees", Person::body()).await;
    installation.system.settle().await;

    installation.replicas[EMPLOYEE].end("TERM").await;
    installation.system.databases[EMPLOYEE]
        .restore(&backup)
        .await;
    resume(installation).await;
    hr.wait_for("/diagnostics/rewinds", "/items/0/status", "Healed")
        .await;
    installation.system.settle().await;
}

async fn resume(installation: &mut Installation) {
    installation.replicas[EMPLOYEE].respawn();
    installation.replicas[EMPLOYEE]
        .wait_for_health("ready", 200)
        .await;
}
