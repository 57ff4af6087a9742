//! Runs the services under faults, and checks the outcome. `scripts/chaos` starts the servers and
//! runs this.

mod checks;
mod cluster;
mod drills;
mod erasures;
mod failovers;
mod faults;
mod honesty;
mod load;
mod outage;
mod overlaps;
mod postmortem;
mod rewinds;
mod silent_faults;
mod subscribers;
mod witness;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use service_host::INTEGRATION_SERVICE;
use shared_kernel::CancellationToken;

use crate::{
    checks::Evidence,
    cluster::{Cluster, TIME_TO_SETTLE},
    faults::Fault,
    honesty::Honesty,
    load::{Clients, Load},
    subscribers::Subscribers,
    witness::Witness,
};

/// A run that takes longer keeps its logs, though it passes.
const SLOW_RECOVERY: Duration = Duration::from_secs(30);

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

struct Outcome {
    /// With those in mid-heal.
    faults: usize,
    events: usize,
    duplicates: usize,
    erasures: usize,
    recovery: Duration,
    red_looks: usize,
    violations: Vec<String>,
}

fn plan(options: &Options, random: &mut fastrand::Rng) -> Vec<Fault> {
    let kinds = if options.only.is_empty() {
        Fault::value_variants()
    } else {
        &options.only
    };
    let kinds = Vec::from_iter(
        kinds
            .iter()
            .copied()
            .filter(|kind| !options.except.contains(kind)),
    );
    if kinds.is_empty() {
        return Vec::new();
    }
    let shuffled = std::iter::repeat_with(|| {
        let mut kinds = kinds.clone();
        random.shuffle(&mut kinds);
        kinds
    });
    shuffled.flatten().take(options.faults).collect()
}

async fn run(seed: u64, options: &Options) -> Result<Outcome> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut cluster = Cluster::start().await;
    let witness = Witness::start(&cluster.system).await?;
    let subscribers = Subscribers::start(&cluster).await;
    let reader = subscribers.read();
    let asked = Load {
        clients: options.clients.into(),
        import_rows: options.import_rows.into(),
    };
    let clients = Clients::new(cluster.apis(), asked);
    let stop = CancellationToken::new();
    let load = tokio::spawn(clients.clone().work(random.fork(), stop.clone()));
    let honesty = tokio::spawn(Honesty::of(&cluster).watch(stop.clone()));

    let plan = plan(options, &mut random);
    for fault in &plan {
        fault.inject(&mut cluster, &clients, &mut random).await?;
    }
    let healed = Instant::now();
    let recovery = cluster.catch_up(healed + TIME_TO_SETTLE).await;
    while !load.is_finished() && cluster.events().await < options.events {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    stop.cancel();
    tokio::time::timeout(TIME_TO_SETTLE, load).await??;
    let is_settled = cluster.settle(Instant::now() + TIME_TO_SETTLE).await;

    let evidence = Evidence::gather(&cluster, &clients, &witness).await;
    let mut violations = evidence.violations().await;
    violations.extend(
        subscribers
            .check(reader, &evidence.staged_for(INTEGRATION_SERVICE).await)
            .await,
    );
    violations.extend(erasures::violations(&cluster, &clients.erased()).await);
    let verdict = honesty.await?;
    violations.extend(
        verdict
            .violation
            .into_iter()
            .chain(cluster.violations.iter().cloned()),
    );
    if recovery.is_none() || !is_settled {
        violations.push(format!(
            "settling: unsent, unreported and all events: {:?}",
            cluster.system.outstanding().await
        ));
    }
    let events = evidence.events();
    let duplicates = evidence.duplicates();
    let mut faults = plan.len();
    // They come last, because the checks above hold only where nothing is lost.
    if options.only.is_empty() {
        let reader = subscribers.read();
        let rewinds::Outcome {
            lost_requests,
            listed_events,
            healing,
            violations: found,
        } = rewinds::run(&mut cluster, asked, &mut random).await?;
        println!(
            "  rewinds lost {lost_requests} requests and listed {listed_events} events; healed after {healing:.1?}"
        );
        faults += rewinds::SERVICES.len();
        violations.extend(found);
        violations.extend(subscribers.check_after_rewinds(reader, &cluster).await);
        faults += overlaps::SECOND_FAULTS.len();
        violations.extend(overlaps::run(&mut cluster, asked, &mut random).await?);
    }
    let recovery = recovery.map_or(TIME_TO_SETTLE, |at| at - healed);
    if !violations.is_empty() || recovery > SLOW_RECOVERY {
        if let Some(id) = violations
            .iter()
            .find_map(|violation| postmortem::subject(violation))
        {
            eprintln!(
                "The story of {id}:\n  {}",
                cluster.story(id).await.join("\n  ")
            );
        }
        match cluster.keep_evidence().await {
            Ok(folder) => eprintln!(
                "The faults were {plan:?}. The logs and dumps are in {}.",
                folder.display()
            ),
            Err(error) => eprintln!("The faults were {plan:?}. The logs were not kept: {error}"),
        }
    }
    Ok(Outcome {
        faults,
        events,
        duplicates,
        erasures: clients.erased().len(),
        recovery,
        red_looks: verdict.red_looks,
        violations,
    })
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let mut outcomes = Vec::new();
    let mut violations = Vec::new();
    for seed in options.first_seed..options.first_seed + options.seeds {
        let outcome = run(seed, &options).await?;
        println!(
            "seed {seed}: {} events, {} erasures, {} duplicate deliveries, red at {} looks, recovered in {:.1?}: {}",
            outcome.events,
            outcome.erasures,
            outcome.duplicates,
            outcome.red_looks,
            outcome.recovery,
            if outcome.violations.is_empty() {
                "passed"
            } else {
                "FAILED"
            }
        );
        outcome
            .violations
            .iter()
            .for_each(|violation| println!("  {violation}"));
        violations.extend(
            outcome
                .violations
                .iter()
                .map(|violation| format!("seed {seed}: {violation}")),
        );
        outcomes.push(outcome);
    }
    for drill in if options.only.is_empty() && options.drills.is_empty() {
        Drill::value_variants()
    } else {
        &options.drills
    } {
        match drill {
            Drill::Outage => violations.extend(outage::violations().await?),
            Drill::Permissions => violations.extend(
                drills::permissions()
                    .await
                    .err()
                    .map(|error| format!("permissions: {error:#}")),
            ),
            Drill::LostNode => violations.extend(
                drills::lost_node()
                    .await
                    .err()
                    .map(|error| format!("lost node: {error:#}")),
            ),
        }
    }
    let mut recoveries: Vec<_> = outcomes.iter().map(|outcome| outcome.recovery).collect();
    recoveries.sort();
    println!(
        "{} seeds, {} faults, {} events, {} duplicate deliveries; recovery {:.1?} at the median and {:.1?} at most",
        outcomes.len(),
        outcomes.iter().map(|outcome| outcome.faults).sum::<usize>(),
        outcomes.iter().map(|outcome| outcome.events).sum::<usize>(),
        outcomes
            .iter()
            .map(|outcome| outcome.duplicates)
            .sum::<usize>(),
        recoveries
            .get(recoveries.len() / 2)
            .copied()
            .unwrap_or_default(),
        recoveries.last().copied().unwrap_or_default(),
    );
    violations
        .iter()
        .for_each(|violation| println!("violation: {violation}"));
    Ok(if violations.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
