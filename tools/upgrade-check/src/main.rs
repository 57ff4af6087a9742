//! Upgrades an installation of each stored format. `scripts/check-upgrade` builds the release and
//! runs this.
//!
//! What an upgrade changes on purpose is listed in `expected.rs`.

mod documents;
mod dump;
mod expected;
mod flags;
mod harmed_records;
mod installation;
mod metrics;
mod pages;
mod past;
mod report;
mod resume;
mod rolling;
mod scenarios;
mod snapshot;
mod superset;
mod tables;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::Parser;
use system_tests::{INTEGRATION, Programs};

use crate::{
    installation::{Installation, NO_MESSAGING},
    metrics::Metrics,
    report::Report,
    snapshot::Snapshot,
    tables::Tables,
};

/// The format that the released programs store. Each earlier one is a dump.
const RELEASED_FORMAT: u8 = 2;

#[derive(Parser)]
enum Subcommand {
    /// Upgrade what the release stores now, and each earlier format's dump
    Check {
        /// Has a folder for each dump, such as `format-1`
        dumps: PathBuf,
    },
    /// Write what the release stores into a folder, as the dump of its format
    Record { folder: PathBuf },
}

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    match Subcommand::parse() {
        Subcommand::Record { folder } => {
            let (mut released, unfinished) = scenarios::run_scenarios(Programs::Released).await;
            let snapshot = Snapshot::take(&released, unfinished).await;
            released.stop("TERM").await;
            dump::write(&released.system, &snapshot, &folder).await?;
            Ok(ExitCode::SUCCESS)
        }
        Subcommand::Check { dumps } => {
            let report = Report::default();
            let (checked, ()) = tokio::join!(check_dumps(&dumps, &report), check_release(&report));
            checked?;
            report.note(
                "records that the release has harmed",
                harmed_records::faults().await,
            );
            Ok(report.finish())
        }
    }
}

async fn check_dumps(dumps: &Path, report: &Report) -> anyhow::Result<()> {
    for format in 1..RELEASED_FORMAT {
        let (system, snapshot) = dump::read(&dumps.join(format!("format-{format}"))).await?;
        check_upgrade(
            format,
            &mut Installation::stopped(system),
            &snapshot,
            report,
        )
        .await;
    }
    Ok(())
}

/// The scenarios follow the release's manual, so running them is also a check of this build.
async fn check_release(report: &Report) {
    let ((mut installation, unfinished), (mut fresh, _)) = tokio::join!(
        scenarios::run_scenarios(Programs::Released),
        scenarios::run_scenarios(Programs::Beside)
    );
    report.note("flags and settings", flags::lost());
    report.note(
        "routes and events",
        documents::lost(&installation, &fresh).await,
    );
    fresh.stop("TERM").await;

    let snapshot = Snapshot::take(&installation, unfinished).await;
    report.note(
        "waiting for the release to stop",
        rolling::migrated_beside_the_release(&mut installation).await,
    );
    installation.stop("TERM").await;
    let released_metrics: Metrics =
        std::mem::replace(&mut installation.metrics, fresh.metrics.clone());
    check_upgrade(RELEASED_FORMAT, &mut installation, &snapshot, report).await;
    report.note(
        "the released staffctl",
        installation
            .demo(Programs::Released)
            .await
            .into_iter()
            .collect(),
    );

    installation.note_metrics().await;
    report.note("metrics", released_metrics.lost_in(&installation.metrics));
    installation.stop("TERM").await;
    report.note(
        "keeping the release out",
        rolling::release_started(&mut installation).await,
    );
}

/// Starts this build on a stopped installation.
async fn check_upgrade(
    format: u8,
    installation: &mut Installation,
    snapshot: &Snapshot,
    report: &Report,
) {
    let note = |promise: &str, faults| report.note(&format!("format {format}: {promise}"), faults);
    let tables = Tables::read(&installation.system, format).await;
    println!(
        "Format {format} has {} rows, and showed them in {} answers.",
        tables.row_count(),
        snapshot.pages.len()
    );

    installation.system.programs = Programs::Beside;
    installation.restart(NO_MESSAGING).await;
    note("stored rows", tables.lost(&installation.system).await);
    // At rest no producer can confirm the integration service's database, without which it shows no
    // event.
    if let Some(db) = installation.system.databases.get(INTEGRATION) {
        db.execute(
            "UPDATE outbox_links
             SET heard_at = (SELECT max(token) FROM outbox_links) + interval '1 microsecond'",
        )
        .await;
    }
    note(
        "records as the API shows them",
        pages::lost(&snapshot.pages, installation).await,
    );
    if format == 1 {
        note(
            "the stored past",
            past::faults(installation, snapshot.day).await,
        );
    }
    note(
        "stored answers",
        installation.forgotten_answers(&snapshot.keyed).await,
    );
    note(
        "unfinished work",
        resume::faults(installation, &snapshot.unfinished).await,
    );
}
