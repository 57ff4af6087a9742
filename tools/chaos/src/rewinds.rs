//! Takes each database back in time under load, and checks that the services come to agree again.

use std::{
    collections::{BTreeSet, HashSet},
    time::{Duration, Instant},
};

use anyhow::Result;
use shared_kernel::CancellationToken;
use system_tests::{ASSET, EMPLOYEE, INTEGRATION, RECRUITMENT, listed};
use test_support::wait_until;
use tokio::time::sleep;

use crate::{
    cluster::{Cluster, SETTLE_TIMEOUT, dump, servers_with, until},
    faults::Fault,
    findings::Findings,
    load::{Clients, Load, RequestRecord},
};

/// Longer than two checks, so that the witnesses have something to tell even of an idle service.
const LOST_MILLISECONDS: std::ops::Range<u64> = 4500..7000;
/// On a small machine the load alone can keep a backlog, behind which each check waits.
const LOAD_AFTER_LAST_FAULT: Duration = Duration::from_secs(15);
/// Each goes back once, and one of the faults below follows.
pub const SERVICES: [usize; 4] = [EMPLOYEE, RECRUITMENT, ASSET, INTEGRATION];
const FAULTS_DURING_HEALING: [Fault; 4] =
    [Fault::Kill, Fault::Cut, Fault::Slow, Fault::RollingRestart];

pub struct RewindReport {
    pub lost_requests: usize,
    pub listed_events: i64,
    pub healing: Duration,
    pub violations: Vec<String>,
}

/// Waits for the feed to grow, and gives its new end.
async fn fresh_cursor(cluster: &Cluster) -> String {
    let api = &cluster.nodes[2 * INTEGRATION].replica;
    let end = async || {
        api.get("/api/events?after=latest").await.body["nextCursor"]
            .as_str()
            .map(str::to_owned)
    };
    let before = wait_until("the feed", end, Option::is_some).await;
    wait_until("the feed to grow", end, |now| {
        now.is_some() && *now != before
    })
    .await
    .unwrap_or_default()
}

/// By a dump or by a copy of the files, while the replicas run. It gives a cursor from the time
/// that was lost.
async fn rewind(cluster: &Cluster, service: usize, random: &mut fastrand::Rng) -> Result<String> {
    let db = &cluster.system.databases[service];
    let lost_time = Duration::from_millis(random.u64(LOST_MILLISECONDS));
    let lose_time = async || tokio::join!(fresh_cursor(cluster), sleep(lost_time)).0;
    if random.bool() {
        let backup = db.back_up().await;
        let cursor = lose_time().await;
        db.restore(&backup).await;
        cluster.reconnect().await;
        return Ok(cursor);
    }
    let file = cluster
        .system
        .folder
        .path()
        .join("dump")
        .display()
        .to_string();
    dump(&db.url, &file).await?;
    let cursor = lose_time().await;
    let restore = [
        "pg_restore",
        "--clean",
        "--single-transaction",
        "--dbname",
        &db.url,
        &file,
    ];
    // It can lose a deadlock with the service.
    wait_until(
        "the restore",
        async || servers_with("postgres-tool", &restore).await,
        Result::is_ok,
    )
    .await?;
    Ok(cursor)
}

pub async fn run(
    cluster: &mut Cluster,
    load: Load,
    random: &mut fastrand::Rng,
) -> Result<RewindReport> {
    let clients = Clients::new(cluster.apis(), load);
    let stop = CancellationToken::new();
    let load = tokio::spawn(clients.clone().work(random.fork(), stop.clone()));
    let mut services = SERVICES;
    random.shuffle(&mut services);
    let mut cursors = SERVICES.map(|_| String::new());
    for service in services {
        sleep(Duration::from_millis(random.u64(500..3000))).await;
        cursors[service] = rewind(cluster, service, random).await?;
        FAULTS_DURING_HEALING[random.usize(..FAULTS_DURING_HEALING.len())]
            .inject(cluster, &clients, random)
            .await?;
        // A replica that finds no database while it starts takes that for a bad setting, and ends.
        for node in &mut cluster.nodes {
            node.replica.wait_for_health("ready", 200).await;
        }
    }
    let last_fault = Instant::now();
    let cluster = &*cluster;
    let is_healed = async || {
        let mut statuses = Vec::new();
        for service in services {
            statuses.push(
                cluster
                    .rows(service, "SELECT status FROM outbox_rewinds")
                    .await,
            );
        }
        statuses
            .iter()
            .all(|statuses| statuses.iter().eq(["Healed"]))
    };
    until(last_fault + LOAD_AFTER_LAST_FAULT, is_healed).await;
    stop.cancel();
    let healed = until(last_fault + SETTLE_TIMEOUT, is_healed).await;
    let healing = last_fault.elapsed();
    tokio::time::timeout(SETTLE_TIMEOUT, load).await??;

    let mut findings = Findings::default();
    let is_settled = cluster.settle(Instant::now() + SETTLE_TIMEOUT).await;
    findings.report_if(
        !healed || !is_settled,
        "rewinds: not all healed and settled",
        (healed, is_settled),
    );
    check_lost_cursor(cluster, &cursors[INTEGRATION], &mut findings).await;
    cluster.compare_states(&mut findings).await;
    let lost_requests = cluster
        .account_for(&clients.requests(), &mut findings)
        .await;
    let mut listed_events = 0;
    for service in services {
        listed_events += cluster.system.databases[service]
            .count("outbox_lost_events")
            .await;
        check_service(cluster, service, &mut findings).await;
    }
    Ok(RewindReport {
        lost_requests,
        listed_events,
        healing,
        violations: findings.0,
    })
}

async fn check_lost_cursor(cluster: &Cluster, cursor: &str, findings: &mut Findings) {
    let feed = &cluster.nodes[2 * INTEGRATION].replica;
    let status = feed
        .get(&format!("/api/events?after={cursor}"))
        .await
        .status;
    findings.report_if(
        status != 410,
        "feed: a cursor from the lost past was not refused",
        status,
    );
}

async fn check_service(cluster: &Cluster, service: usize, findings: &mut Findings) {
    let dead_letters = "
        SELECT event_type || ': ' || error_message
        FROM inbox_messages
        WHERE status = 'DeadLettered'";
    findings.none(
        "rewinds: a dead letter",
        cluster.rows(service, dead_letters).await,
    );

    let rewinds = cluster.system.databases[service]
        .count("outbox_rewinds")
        .await;
    findings.report_if(
        rewinds != 1,
        "rewinds: not noticed exactly once",
        (listed(service).name, rewinds),
    );
}

impl Cluster {
    async fn rows(&self, service: usize, sql: &str) -> BTreeSet<String> {
        self.system.databases[service]
            .column(sql)
            .await
            .into_iter()
            .collect()
    }

    async fn ids_of(&self, service: usize, column: &str, rows: &str) -> BTreeSet<String> {
        self.rows(service, &format!("SELECT {column}::text FROM {rows}"))
            .await
    }

    /// Checks that the services' records agree with each other.
    pub async fn compare_states(&self, findings: &mut Findings) {
        self.compare_people(findings).await;
        self.compare_equipment(findings).await;
    }

    async fn compare_people(&self, findings: &mut Findings) {
        let state =
            "ROW(id, version, employment, status = 'Terminated', last_day, employee_number)";
        let employees = self
            .ids_of(EMPLOYEE, state, "employees WHERE NOT erased")
            .await;
        let state =
            "ROW(id, employee_version, employment, is_terminated, last_day, employee_number)";
        let holders = self
            .ids_of(
                ASSET,
                state,
                "holders WHERE NOT (is_terminated AND employee_number = id::text)",
            )
            .await;
        findings.none(
            "agreement: employees and holders differ",
            employees.symmetric_difference(&holders),
        );
        let erased = self.ids_of(EMPLOYEE, "id", "employees WHERE erased").await;
        let heard = self.ids_of(ASSET, "id", "holders WHERE erased").await;
        findings.none(
            "agreement: erased in one service alone",
            erased.symmetric_difference(&heard),
        );

        let living = self.ids_of(EMPLOYEE, "id", "employees").await;
        let hires = "applications WHERE status = 'Hired' OR employee_id IS NOT NULL";
        let linked = self
            .ids_of(RECRUITMENT, "coalesce(employee_id, id)", hires)
            .await;
        findings.none(
            "agreement: a hire with no employee",
            linked.difference(&living),
        );
    }

    async fn compare_equipment(&self, findings: &mut Findings) {
        let requesters = self.ids_of(ASSET, "employee_id", "asset_requests").await;
        let joiners = "employees WHERE kit_due AND employment = 1 AND status <> 'Terminated'";
        let holding = self
            .ids_of(ASSET, "holder_id", "assets WHERE holder_id IS NOT NULL")
            .await;
        let joiners = &self.ids_of(EMPLOYEE, "id", joiners).await - &holding;
        findings.none(
            "agreement: a joiner with no kit",
            joiners.difference(&requesters),
        );
        let pending = "asset_requests request
            JOIN holders holder ON holder.id = request.employee_id
            WHERE request.status = 'Pending' AND holder.is_terminated";
        findings.none(
            "agreement: a leaver's request is pending",
            self.ids_of(ASSET, "request.id", pending).await,
        );

        let waiting = self
            .ids_of(
                EMPLOYEE,
                "id",
                "employees WHERE status = 'Terminated' AND NOT equipment_cleared",
            )
            .await;
        findings.none(
            "agreement: not cleared with no asset",
            waiting.difference(&holding),
        );
        let cleared = self
            .ids_of(EMPLOYEE, "id", "employees WHERE equipment_cleared")
            .await;
        findings.none(
            "agreement: cleared with an asset",
            cleared.intersection(&holding),
        );
    }

    /// Counts the acknowledged requests that are gone. Each must be listed, unless no other service
    /// heard of it.
    async fn account_for(&self, requests: &[RequestRecord], findings: &mut Findings) -> usize {
        const REQUEST: &str = "(correlation_id || ' ' || event_type)";
        let mut stored = HashSet::new();
        let mut listed = HashSet::new();
        let mut heard = Vec::new();
        for service in self.system.services() {
            stored.extend(self.ids_of(service, REQUEST, "outbox_messages").await);
            listed.extend(self.ids_of(service, "event_id", "outbox_lost_events").await);
            let sql = format!("SELECT ARRAY[{REQUEST}, event_id::text] FROM inbox_messages");
            heard.extend(
                self.system.databases[service]
                    .column::<[String; 2]>(&sql)
                    .await,
            );
        }
        let gone: HashSet<String> = requests
            .iter()
            .filter(|request| request.is_acknowledged())
            .map(|request| format!("{} {}", request.correlation_id, request.event_type))
            .filter(|request| !stored.contains(request))
            .collect();
        let unlisted = heard
            .iter()
            .filter(|[request, event]| gone.contains(request) && !listed.contains(event));
        findings.none(
            "answers: acknowledged and heard, yet neither there nor listed",
            unlisted,
        );
        findings.report_if(
            gone.is_empty(),
            "rewinds: they lost nothing, so the run shows nothing",
            (),
        );
        gone.len()
    }
}
