//! A rolling upgrade that stops half way, so that released and new replicas share each database and queue.

use anyhow::Result;
use staffrelay_system_tests::{ASSET, EMPLOYEE, Programs, RECRUITMENT, Replica, SERVICES};
use test_support::wait_until;

use crate::cluster::Cluster;

const RELEASED: usize = 0;
const NEW: usize = 1;

/// Ends once each side has both sent and handled events. One consumer is active at a time, so each gets a turn.
pub async fn upgrade_one_side(cluster: &mut Cluster) -> Result<()> {
    for (replica, listed) in cluster.side(NEW).zip(SERVICES) {
        replica.install(Programs::Beside.command(listed.name));
    }
    for (restarted, working) in [(NEW, RELEASED), (RELEASED, NEW)] {
        cluster.restart(restarted).await?;
        let replicas: Vec<_> = cluster.side(working).collect();
        for service in [EMPLOYEE, RECRUITMENT, ASSET] {
            wait_for_work(replicas[service]).await;
        }
    }
    Ok(())
}

async fn wait_for_work(replica: &Replica) {
    for counter in ["outbox_published_total", "inbox_handled_total"] {
        let before = replica.metric(counter).await;
        wait_until(&format!("{counter} to rise"), async || replica.metric(counter).await, |now| *now > before).await;
    }
}
