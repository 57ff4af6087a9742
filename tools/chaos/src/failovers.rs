//! Faults after which the services must move by themselves, within a stated time.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::join_all;
use reqwest::Url;
use serde_json::json;
use system_tests::RECRUITMENT;
use test_support::Link;
use tokio::time::sleep;

use crate::cluster::{Cluster, Node, SETTLE_TIMEOUT, servers_with, until};

const ADDRESS_MOVES_AFTER: Duration = Duration::from_secs(5);
const WRITES_AGAIN_WITHIN: Duration = Duration::from_secs(10);
const POOLS_WHOLE_WITHIN: Duration = Duration::from_secs(90);
const TAKEOVER_WITHIN: Duration = Duration::from_secs(20);

/// It switches back, because the checker knows only the first address.
pub async fn switch_over_and_back(cluster: &mut Cluster) -> Result<()> {
    for _ in 0..2 {
        let port = servers_with("switch-over", &[]).await?.trim().parse()?;
        let mut primary = Url::parse(&cluster.system.databases[0].url)?;
        let _ = primary.set_port(Some(port));
        sleep(ADDRESS_MOVES_AFTER).await;

        let probes = cluster
            .nodes
            .iter()
            .map(|node| node.replica.get("/health/ready"));
        for answer in join_all(probes).await {
            if answer.status != 503 {
                let violation = format!("health: on a standby, readiness says {}", answer.body);
                cluster.violations.push(violation);
            }
        }

        for node in &cluster.nodes {
            node.database.point_to(primary.as_str());
        }
        let moved = Instant::now();
        let recoveries = cluster.nodes.iter().enumerate().map(|(index, node)| {
            until(moved + WRITES_AGAIN_WITHIN, async move || {
                works(node, index / 2).await
            })
        });
        if join_all(recoveries).await.contains(&false) {
            let violation =
                format!("health: no writes within {WRITES_AGAIN_WITHIN:?} of a switchover");
            cluster.violations.push(violation);
        }
        println!(
            "  writes worked {:.1?} after the address moved",
            moved.elapsed()
        );
    }
    cluster.reconnect().await;
    Ok(())
}

/// Whether a replica is ready and, in the recruitment service, takes a write.
async fn works(node: &Node, service: usize) -> bool {
    if node.replica.get("/health/ready").await.status != 200 {
        return false;
    }
    if service != RECRUITMENT {
        return true;
    }
    // An opening raises no event until it is published, so the checker has none to account for.
    let opening = json!({"title": "Engineer"});
    node.replica.post("/api/openings", opening).await.status == 201
}

/// Each side in turn, so that whichever has the active consumers is struck.
pub async fn lose_the_database(cluster: &mut Cluster) {
    for side in 0..2 {
        cluster.catch_up(Instant::now() + SETTLE_TIMEOUT).await;
        let links = || {
            cluster
                .nodes
                .iter()
                .skip(side)
                .step_by(2)
                .map(|node| &node.database)
        };
        let lost = Instant::now();
        for database in links() {
            database.set(Link::Cut);
        }
        sleep(Duration::from_secs(1)).await;
        let taken_over = cluster.catch_up(lost + TAKEOVER_WITHIN).await;
        for database in links() {
            database.set(Link::Whole);
        }
        match taken_over {
            Some(at) => println!(
                "  the other replicas had caught up {:.1?} after the loss",
                at - lost
            ),
            None => cluster
                .violations
                .push(format!("health: no takeover within {TAKEOVER_WITHIN:?}")),
        }
    }
}

/// A pool has a slot back once it has closed the connection that held it.
pub async fn cut_the_pools_half_open(cluster: &mut Cluster, victims: &[usize]) {
    let links = Vec::from_iter(
        victims
            .iter()
            .map(|&victim| &cluster.nodes[victim].database),
    );
    for link in [Link::HalfOpen, Link::Whole].repeat(4) {
        for database in &links {
            database.set(link);
        }
        sleep(Duration::from_millis(500)).await;
    }
    let hanging = || {
        links
            .iter()
            .map(|database| database.half_open_connections())
            .sum::<usize>()
    };
    if !until(Instant::now() + POOLS_WHOLE_WITHIN, async || hanging() == 0).await {
        let violation = format!(
            "health: {} connections still hang after {POOLS_WHOLE_WITHIN:?}",
            hanging()
        );
        cluster.violations.push(violation);
    }
}
