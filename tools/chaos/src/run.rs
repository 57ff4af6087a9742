//! One seed's run: faults under load, the checks of their outcome, and then the rewinds.

use std::time::{Duration, Instant};

use anyhow::Result;
use service_host::INTEGRATION_SERVICE;
use shared_kernel::CancellationToken;

use crate::{
    checks::Evidence,
    cluster::{Cluster, SETTLE_TIMEOUT},
    double_faults, erasures,
    faults::Fault,
    http_subscribers::Subscribers,
    load::{Clients, Load},
    observer::Observer,
    postmortem, rewinds,
    status_invariant::StatusWatcher,
};

/// A run that takes longer to recover keeps its logs, though it passes.
const SLOW_RECOVERY: Duration = Duration::from_secs(30);

/// What every seed's run is to do.
pub struct Scenario {
    pub fault_kinds: Vec<Fault>,
    pub fault_count: usize,
    pub load: Load,
    /// The load goes on until there are this many.
    pub min_events: i64,
    pub includes_rewinds: bool,
}

pub struct RunReport {
    /// With those that strike during healing.
    pub faults: usize,
    pub events: usize,
    pub duplicates: usize,
    pub erasures: usize,
    pub recovery: Duration,
    pub red_polls: usize,
    pub violations: Vec<String>,
}

impl Scenario {
    /// Every kind comes once before any comes twice.
    fn choose_faults(&self, random: &mut fastrand::Rng) -> Vec<Fault> {
        let mut faults = Vec::new();
        while faults.len() < self.fault_count && !self.fault_kinds.is_empty() {
            let mut kinds = self.fault_kinds.clone();
            random.shuffle(&mut kinds);
            faults.extend(kinds);
        }
        faults.truncate(self.fault_count);
        faults
    }

    pub async fn run(&self, seed: u64) -> Result<RunReport> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut cluster = Cluster::start().await;
        let observer = Observer::start(&cluster.system).await?;
        let subscribers = Subscribers::start(&cluster).await;
        let feed_reader = subscribers.read();
        let clients = Clients::new(cluster.apis(), self.load);
        let stop = CancellationToken::new();
        let load = tokio::spawn(clients.clone().work(random.fork(), stop.clone()));
        let status_watcher = tokio::spawn(StatusWatcher::of(&cluster).watch(stop.clone()));

        let faults = self.choose_faults(&mut random);
        for fault in &faults {
            fault.inject(&mut cluster, &clients, &mut random).await?;
        }
        let faults_ended = Instant::now();
        let caught_up = cluster.catch_up(faults_ended + SETTLE_TIMEOUT).await;
        while !load.is_finished() && cluster.events().await < self.min_events {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        stop.cancel();
        tokio::time::timeout(SETTLE_TIMEOUT, load).await??;
        let is_settled = cluster.settle(Instant::now() + SETTLE_TIMEOUT).await;

        let evidence = Evidence::gather(&cluster, &clients, &observer).await;
        let mut violations = evidence.violations().await;
        let owed = evidence.staged_for(INTEGRATION_SERVICE).await;
        violations.extend(subscribers.check(feed_reader, &owed).await);
        violations.extend(erasures::violations(&cluster, &clients.erased()).await);
        let verdict = status_watcher.await?;
        violations.extend(verdict.violation);
        violations.extend_from_slice(&cluster.violations);
        if caught_up.is_none() || !is_settled {
            violations.push(format!(
                "settling: {:?}",
                cluster.system.outstanding().await
            ));
        }

        let mut report = RunReport {
            faults: faults.len(),
            events: evidence.events(),
            duplicates: evidence.duplicates(),
            erasures: clients.erased().len(),
            recovery: caught_up.map_or(SETTLE_TIMEOUT, |at| at - faults_ended),
            red_polls: verdict.red_polls,
            violations,
        };
        // They come last, because the checks above hold only where nothing is lost.
        if self.includes_rewinds {
            report.faults += rewinds::SERVICES.len() + double_faults::SECOND_FAULTS.len();
            let violations = self
                .run_rewinds(&mut cluster, &subscribers, &mut random)
                .await?;
            report.violations.extend(violations);
        }
        if !report.violations.is_empty() || report.recovery > SLOW_RECOVERY {
            postmortem::print(&cluster, &faults, &report.violations).await;
        }
        Ok(report)
    }

    async fn run_rewinds(
        &self,
        cluster: &mut Cluster,
        subscribers: &Subscribers,
        random: &mut fastrand::Rng,
    ) -> Result<Vec<String>> {
        let feed_reader = subscribers.read();
        let report = rewinds::run(cluster, self.load, random).await?;
        println!(
            "  rewinds lost {} requests and listed {} events; healed after {:.1?}",
            report.lost_requests, report.listed_events, report.healing
        );

        let mut violations = report.violations;
        violations.extend(subscribers.check_after_rewinds(feed_reader, cluster).await);
        violations.extend(double_faults::run(cluster, self.load, random).await?);
        Ok(violations)
    }
}
