//! Brings a second fault while a restored consumer is being sent what it forgot.
//!
//! An operator in a hurry acknowledges each rewind as soon as it says Healed, so a false Healed
//! turns the status green.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;
use shared_kernel::CancellationToken;
use system_tests::{ASSET, Api, EMPLOYEE, RECRUITMENT, text};
use tokio::time::sleep;

use crate::{
    cluster::{Cluster, SETTLE_TIMEOUT, until},
    findings::Findings,
    load::{Clients, Load},
    status_invariant::StatusWatcher,
};

const LOST_TIME: Duration = Duration::from_secs(5);

/// Makes each batch of resends take seconds, so that a fault can strike between two of them.
const SLOW_RESENDS: &str = "
    CREATE FUNCTION resend_slowly() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_sleep(4); RETURN NULL; END';
    CREATE TRIGGER resend_slowly BEFORE UPDATE OF leased_until ON outbox_resends
        EXECUTE FUNCTION resend_slowly()";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SecondFault {
    /// Both replicas of the producer are killed.
    Crash,
    /// They are killed, and the producer's database goes back to before the resends too.
    Restore,
}

pub const SECOND_FAULTS: [SecondFault; 2] = [SecondFault::Crash, SecondFault::Restore];

pub async fn run(
    cluster: &mut Cluster,
    load: Load,
    random: &mut fastrand::Rng,
) -> Result<Vec<String>> {
    let mut findings = Findings::default();
    for second in SECOND_FAULTS {
        let stop = CancellationToken::new();
        let stop_the_load = CancellationToken::new();
        let operator = tokio::spawn(acknowledge_at_once(cluster.apis(), stop.clone()));
        let status_watcher = tokio::spawn(
            StatusWatcher::of(cluster)
                .through_rewinds()
                .watch(stop.clone()),
        );
        let work = tokio::spawn(
            Clients::new(cluster.apis(), load).work(random.fork(), stop_the_load.clone()),
        );
        let rewinds_before = cluster.system.databases[ASSET]
            .count("outbox_rewinds")
            .await;
        inject(cluster, second).await?;
        stop_the_load.cancel();
        tokio::time::timeout(SETTLE_TIMEOUT, work).await??;

        let cluster = &*cluster;
        let is_over = async || {
            let mut open = 0;
            for db in &cluster.system.databases {
                open += db
                    .count("outbox_rewinds WHERE status <> 'Healed' OR acknowledged_at_utc IS NULL")
                    .await;
            }
            let is_noticed = cluster.system.databases[ASSET]
                .count("outbox_rewinds")
                .await
                > rewinds_before;
            is_noticed && open == 0 && cluster.system.is_settled().await
        };
        // A restored producer may be slow to notice, so the services first compare their records
        // once more.
        until(Instant::now() + SETTLE_TIMEOUT, is_over).await;
        cluster.system.compare_notes().await;
        let has_ended = until(Instant::now() + SETTLE_TIMEOUT, is_over).await;
        findings.report_if(
            !has_ended,
            "double fault: not all healed and settled",
            second,
        );
        cluster.compare_states(&mut findings).await;
        stop.cancel();
        operator.await?;
        findings.0.extend(status_watcher.await?.violation);
    }
    Ok(findings.0)
}

async fn inject(cluster: &mut Cluster, second: SecondFault) -> Result<()> {
    let assets = cluster.system.databases[ASSET].back_up().await;
    sleep(LOST_TIME).await;
    cluster.reconnect().await;
    cluster.catch_up(Instant::now() + SETTLE_TIMEOUT).await;
    let employees = cluster.system.databases[EMPLOYEE].back_up().await;
    cluster.reconnect().await;
    cluster.system.databases[EMPLOYEE]
        .execute(SLOW_RESENDS)
        .await;
    cluster.system.databases[ASSET].restore(&assets).await;
    cluster.reconnect().await;

    let producer = &cluster.system.databases[EMPLOYEE];
    let is_resending = async || producer.count("outbox_resends").await > 0;
    ensure!(
        until(Instant::now() + SETTLE_TIMEOUT, is_resending).await,
        "nothing was sent again"
    );
    // The consumer moves on in the producer's list meanwhile.
    sleep(Duration::from_secs(2)).await;
    for node in &mut cluster.nodes[2 * EMPLOYEE..][..2] {
        node.replica.end("KILL").await;
    }
    if second == SecondFault::Restore {
        producer.restore(&employees).await;
        cluster.reconnect().await;
    } else {
        producer
            .execute("DROP FUNCTION resend_slowly CASCADE")
            .await;
    }
    for node in &mut cluster.nodes[2 * EMPLOYEE..][..2] {
        node.replica.respawn();
        node.replica.wait_for_health("ready", 200).await;
    }
    Ok(())
}

/// A replica that does not answer is asked again in the next round.
async fn acknowledge_at_once(apis: Vec<Api>, stop: CancellationToken) {
    while stop
        .run_until_cancelled(sleep(Duration::from_millis(500)))
        .await
        .is_some()
    {
        for api in [EMPLOYEE, RECRUITMENT, ASSET].map(|service| &apis[2 * service]) {
            let Ok(answer) = Api::try_send(api.request(Method::GET, "/diagnostics/rewinds")).await
            else {
                continue;
            };
            for rewind in answer.body["items"].as_array().into_iter().flatten() {
                if rewind["status"] == "Healed" && rewind["acknowledged"] == false {
                    let path = format!("/diagnostics/rewinds/{}/acknowledge", text(&rewind["id"]));
                    let _ = Api::try_send(
                        api.request(Method::POST, &path)
                            .json(&json!({"reason": "Healed"})),
                    )
                    .await;
                }
            }
        }
    }
}
