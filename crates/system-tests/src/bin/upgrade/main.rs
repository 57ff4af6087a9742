//! Upgrades an installation that the released programs filled. `scripts/check-upgrade` builds those and runs this.

mod contents;
mod documents;
mod flags;
mod installation;
mod past;
mod records;
mod resume;
mod superset;
mod troubles;

use std::process::ExitCode;

use staffrelay_system_tests::Programs;

use crate::{contents::Contents, installation::Installation, troubles::Troubles};

/// Gives an installation that neither sends nor handles, and what it has left undone.
async fn live_through_troubles(programs: Programs) -> (Installation, Troubles) {
    let mut installation = Installation::start(programs).await;
    records::fill(&mut installation).await;
    let troubles = Troubles::cause(&mut installation).await;
    (installation, troubles)
}

/// Prints what a promise lacks, and tells whether it holds.
fn holds(promise: &str, faults: Vec<String>) -> bool {
    faults.iter().take(20).for_each(|fault| println!("violation: {promise}: {fault}"));
    println!("{promise}: {}", if faults.is_empty() { "passed" } else { "FAILED" });
    faults.is_empty()
}

#[tokio::main]
async fn main() -> ExitCode {
    let ((mut upgraded, troubles), (fresh, _)) =
        tokio::join!(live_through_troubles(Programs::Released), live_through_troubles(Programs::Beside));
    let lost_metrics = upgraded.metrics.difference(&fresh.metrics).map(|series| format!("{series} is gone"));
    let mut all_hold = holds("metrics", lost_metrics.collect());
    all_hold &= holds("flags and settings", flags::lost());
    all_hold &= holds("routes and events", documents::lost(&upgraded, &fresh).await);
    let counters = upgraded.metrics.iter().filter_map(|line| line.strip_suffix(" counter"));
    // Nothing here is old enough to be purged.
    let mut at_zero: Vec<_> = counters.filter(|name| *name != "retention_purged_total").map(String::from).collect();
    at_zero.retain(|name| !fresh.risen.contains(name));
    drop(fresh);

    let contents = Contents::read(&upgraded).await;
    upgraded.system.programs = Programs::Beside;
    upgraded.restart(troubles::AT_REST).await;
    upgraded.risen.clear();
    all_hold &= holds("stored records", contents.lost(&upgraded).await);
    all_hold &= holds("the stored past", past::faults(&upgraded).await);
    all_hold &= holds("stored answers", upgraded.forgotten_answers().await);
    all_hold &= holds("unfinished events", resume::faults(&mut upgraded, &troubles).await);
    upgraded.note_metrics().await;
    at_zero.retain(|name| !upgraded.risen.contains(name));
    all_hold &= holds("counters", at_zero.iter().map(|name| format!("{name} never rose")).collect());

    let client = upgraded.demo(Programs::Released).await;
    all_hold &= holds("the released staffctl", client.into_iter().collect());
    all_hold &= holds("the released programs on the new schema", resume::go_back(&mut upgraded).await);
    if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
