//! Faults that break no connection and end no process, so that only the status can tell of them.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use system_tests::{ASSET, EMPLOYEE};
use test_support::faketime_library;
use tokio::time::sleep;

use crate::{
    cluster::{Cluster, SETTLE_TIMEOUT, until},
    load::Clients,
    status_invariant::{self, MAX_FALSE_GREEN},
};

const CANCEL_DURATION: Duration = Duration::from_secs(4);
/// The services probe their storage and their clocks every few seconds.
const RED_WITHIN: Duration = Duration::from_secs(20);
/// Past the year 2099, in which the load's plans and starts fall.
const CLOCK_ERROR: &str = "+30000d";

impl Cluster {
    async fn expect_red(&mut self, words: &str) {
        let urls: Vec<String> = self.apis().into_iter().map(|api| api.url).collect();
        let says_so = async || {
            status_invariant::status(&urls)
                .await
                .is_some_and(|problems| problems.contains(words))
        };
        if !until(Instant::now() + RED_WITHIN, says_so).await {
            self.violations.push(format!(
                "status: the status did not say `{words}` within {RED_WITHIN:?}"
            ));
        }
    }
}

/// A lock makes the asset service's handlers wait, so that many of the cancels strike them.
pub async fn cancel_queries(cluster: &Cluster) {
    let databases = &cluster.system.databases;
    let names = Vec::from_iter(databases.iter().map(|db| db.name.as_str())).join(",");
    let cancel = format!(
        "SELECT pg_cancel_backend(pid)
         FROM pg_stat_activity
         WHERE datname = ANY ('{{{names}}}')
           AND state = 'active'
           AND application_name LIKE 'replica%'"
    );
    let lock = databases[ASSET]
        .hold("SELECT pg_advisory_xact_lock(hashtextextended('inventory', 1))")
        .await;
    let end = Instant::now() + CANCEL_DURATION;
    while Instant::now() < end {
        databases[EMPLOYEE].execute(&cancel).await;
        sleep(Duration::from_millis(20)).await;
    }
    drop(lock);
}

/// The asset service's handler fails on one termination. The cause passes, and an operator discards
/// the dead letter.
pub async fn discard_a_dead_letter(cluster: &mut Cluster, clients: &Clients) -> Result<()> {
    let leaver = clients
        .create_employee()
        .await
        .context("an employee was refused")?;
    let assets = &cluster.system.databases[ASSET];
    assets
        .execute(&format!("INSERT INTO failing_leavers VALUES ('{leaver}')"))
        .await;
    clients.terminate(&leaver).await;
    let dead =
        format!("inbox_messages WHERE aggregate_id = '{leaver}' AND status = 'DeadLettered'");
    let is_dead_lettered = async || assets.count(&dead).await == 1;
    ensure!(
        until(Instant::now() + SETTLE_TIMEOUT, is_dead_lettered).await,
        "no dead letter"
    );
    cluster.discarded.extend(
        assets
            .column::<uuid::Uuid>(&format!("SELECT event_id FROM {dead}"))
            .await,
    );
    assets.execute("DELETE FROM failing_leavers").await;

    let operator = &cluster.nodes[2 * ASSET].replica;
    let request = json!({"aggregateId": leaver, "reason": "In haste"});
    let discard = async || {
        operator
            .post("/diagnostics/inbox/discard", request.clone())
            .await
            .status
            == 200
    };
    ensure!(
        until(Instant::now() + SETTLE_TIMEOUT, discard).await,
        "the discard was refused"
    );
    // If nothing makes the termination good, this is long enough for the watch on the status to see
    // it.
    let has_left = format!("holders WHERE id = '{leaver}' AND is_terminated");
    until(Instant::now() + MAX_FALSE_GREEN * 5, async || {
        assets.count(&has_left).await == 1
    })
    .await;
    Ok(())
}

/// Takes all the room on the small disk that `scripts/chaos` has put under PostgreSQL's tables.
pub async fn fill_the_disk(cluster: &mut Cluster) -> Result<()> {
    let disk = std::env::var_os("SMALL_DISK")
        .context("full-disk needs the right to mount; leave it out with --except")?;
    let filler = Path::new(&disk).join("filler");
    let mut file = File::create(&filler)?;
    let filled =
        tokio::task::spawn_blocking(move || io::copy(&mut io::repeat(0), &mut file)).await?;
    ensure!(
        filled
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::StorageFull),
        "the disk is not full: {filled:?}"
    );
    cluster.expect_red("the storage task is failing").await;
    Ok(fs::remove_file(filler)?)
}

/// One replica of each service runs for a while with a clock that is decades ahead.
pub async fn set_a_wrong_clock(cluster: &mut Cluster, side: usize) -> Result<()> {
    let library = faketime_library();
    for replica in cluster.side(side) {
        replica.set("LD_PRELOAD", Some(&library));
        replica.set("FAKETIME", Some(CLOCK_ERROR));
    }
    cluster.restart(side).await?;
    cluster.expect_red("the clock task is failing").await;
    sleep(MAX_FALSE_GREEN / 2).await;
    for replica in cluster.side(side) {
        replica.set("LD_PRELOAD", None);
    }
    cluster.restart(side).await
}
