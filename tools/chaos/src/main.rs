//! Runs the services under faults, and checks the outcome. `scripts/chaos` starts the servers and
//! runs this.

mod checks;
mod cluster;
mod double_faults;
mod drills;
mod erasures;
mod failovers;
mod faults;
mod findings;
mod http_subscribers;
mod load;
mod observer;
mod outage;
mod postmortem;
mod rewinds;
mod run;
mod silent_faults;
mod status_invariant;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::{
    faults::Fault,
    load::Load,
    run::{RunReport, Scenario},
};

#[derive(Clone, Copy, ValueEnum)]
enum Drill {
    /// The services' CPU and logs while a server is down
    Outage,
    /// A broker user with just the manual's permissions
    Permissions,
    /// A RabbitMQ cluster of three nodes loses one
    LostNode,
}

/// Run two replicas of each service under load and faults, then check that nothing was lost,
/// repeated or reordered
#[derive(Parser)]
struct Options {
    /// How many runs. A seed fixes the faults and the clients' choices, but not the timing
    #[arg(long, default_value_t = 20)]
    seeds: u64,
    #[arg(long, default_value_t = 1)]
    first_seed: u64,
    /// Faults in each run, before its rewinds. Every kind comes once before any comes twice
    #[arg(long, default_value_t = Fault::value_variants().len())]
    faults: usize,
    /// Only these kinds, comma-separated. It also leaves out the rewinds, and the drills that are
    /// not named
    #[arg(long, value_delimiter = ',')]
    only: Vec<Fault>,
    /// Not these kinds, comma-separated
    #[arg(long, value_delimiter = ',')]
    except: Vec<Fault>,
    /// Only these drills, comma-separated. They follow the runs, with no load
    #[arg(long, value_delimiter = ',')]
    drills: Vec<Drill>,
    /// The load goes on until the faults are over and there are this many events
    #[arg(long, default_value_t = 5000)]
    events: i64,
    /// Clients that make one request at a time
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u16).range(1..))]
    clients: u16,
    /// The most starters in a file. One is imported every few seconds
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(2..))]
    import_rows: u16,
}

impl Options {
    fn scenario(&self) -> Scenario {
        let mut fault_kinds = if self.only.is_empty() {
            Fault::value_variants().to_vec()
        } else {
            self.only.clone()
        };
        fault_kinds.retain(|kind| !self.except.contains(kind));
        Scenario {
            fault_kinds,
            fault_count: self.faults,
            load: Load {
                clients: self.clients.into(),
                import_rows: self.import_rows.into(),
            },
            min_events: self.events,
            includes_rewinds: self.only.is_empty(),
        }
    }

    fn drills(&self) -> &[Drill] {
        if self.only.is_empty() && self.drills.is_empty() {
            Drill::value_variants()
        } else {
            &self.drills
        }
    }
}

async fn run_drill(drill: Drill) -> Result<Vec<String>> {
    let (name, outcome) = match drill {
        Drill::Outage => return outage::violations().await,
        Drill::Permissions => ("permissions", drills::permissions().await),
        Drill::LostNode => ("lost node", drills::lost_node().await),
    };
    Ok(match outcome {
        Ok(()) => Vec::new(),
        Err(error) => vec![format!("{name}: {error:#}")],
    })
}

fn print_run(seed: u64, report: &RunReport) {
    let RunReport {
        events,
        erasures,
        duplicates,
        red_polls,
        recovery,
        ..
    } = report;
    let verdict = if report.violations.is_empty() {
        "passed"
    } else {
        "FAILED"
    };
    println!(
        "seed {seed}: {events} events, {erasures} erasures, {duplicates} duplicate deliveries, \
         red at {red_polls} polls, recovered in {recovery:.1?}: {verdict}"
    );
    for violation in &report.violations {
        println!("  {violation}");
    }
}

fn print_totals(reports: &[RunReport]) {
    let seeds = reports.len();
    let faults: usize = reports.iter().map(|report| report.faults).sum();
    let events: usize = reports.iter().map(|report| report.events).sum();
    let duplicates: usize = reports.iter().map(|report| report.duplicates).sum();

    let mut recoveries: Vec<_> = reports.iter().map(|report| report.recovery).collect();
    recoveries.sort();
    let median = recoveries.get(seeds / 2).copied().unwrap_or_default();
    let longest = recoveries.last().copied().unwrap_or_default();
    println!(
        "{seeds} seeds, {faults} faults, {events} events, {duplicates} duplicate deliveries; \
         recovery {median:.1?} at the median and {longest:.1?} at most"
    );
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let scenario = options.scenario();
    let mut reports = Vec::new();
    let mut violations = Vec::new();

    for seed in options.first_seed..options.first_seed + options.seeds {
        let report = scenario.run(seed).await?;
        print_run(seed, &report);
        for violation in &report.violations {
            violations.push(format!("seed {seed}: {violation}"));
        }
        reports.push(report);
    }
    for &drill in options.drills() {
        violations.extend(run_drill(drill).await?);
    }

    print_totals(&reports);
    for violation in &violations {
        println!("violation: {violation}");
    }
    Ok(if violations.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
