//! The faults. Each ends before the next begins, but the system gets no time to recover between
//! them.

use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::Utc;
use clap::ValueEnum;
use system_tests::ASSET;
use test_support::{Link, Proxy};
use tokio::time::sleep;

use crate::{
    cluster::{CLAIM_TIMEOUT, Cluster, Node, SETTLE_TIMEOUT, servers},
    failovers,
    load::Clients,
    silent_faults,
    status_invariant::MAX_FALSE_GREEN,
};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Fault {
    /// kill -9 of one replica of each service
    Kill,
    /// SIGSTOP of one replica of each service, for longer than a claim
    Freeze,
    RollingRestart,
    PostgresCrash,
    BrokerCrash,
    /// A memory alarm, under which the broker blocks publishers
    BrokerAlarm,
    /// The broker comes back with an empty disk
    BrokerWipe,
    /// Connections to both servers are closed
    Cut,
    /// Bytes vanish, and nothing is closed
    HalfOpen,
    Slow,
    /// The broker gets the publishes, and its confirms vanish
    LostConfirms,
    /// A transaction commits long after later ones
    LateCommit,
    /// A standby is promoted, the primary returns as its standby, and the address moves 5 s later
    Switchover,
    /// Each replica in turn loses its database, and keeps the broker
    DatabaseLoss,
    /// An outsider binds a full queue to every event
    RefusingOutsider,
    /// A transaction holds the lock that the asset service's handlers need
    HeldLock,
    /// For four seconds, an administrator cancels each query that the services run
    CancelledQueries,
    /// A termination becomes a dead letter, and an operator discards it
    DiscardedDeadLetter,
    /// The disk under the databases' tables has no room
    FullDisk,
    /// One replica of each service has its database connections cut half-open, four times in a row
    HalfOpenPools,
    /// One replica of each service runs with a clock that is decades ahead
    WrongClock,
}

/// Sets these links for a time, and then makes them whole again.
async fn disturb(proxies: &[&Proxy], link: Link, time: Duration) {
    for proxy in proxies {
        proxy.set(link);
    }
    sleep(time).await;
    for proxy in proxies {
        proxy.set(Link::Whole);
    }
}

fn broker_links<'a>(nodes: &'a [Node], victims: &[usize]) -> Vec<&'a Proxy> {
    victims
        .iter()
        .map(|&victim| &nodes[victim].broker)
        .collect()
}

/// For each victim: its link to the database, to the broker, or both.
fn random_links<'a>(
    nodes: &'a [Node],
    victims: &[usize],
    random: &mut fastrand::Rng,
) -> Vec<&'a Proxy> {
    let mut links = Vec::new();
    for &victim in victims {
        let node = &nodes[victim];
        match random.u8(..3) {
            0 => links.push(&node.database),
            1 => links.push(&node.broker),
            _ => links.extend([&node.database, &node.broker]),
        }
    }
    links
}

fn signal(nodes: &[Node], victims: &[usize], name: &str) {
    for &victim in victims {
        nodes[victim].replica.signal(name);
    }
}

async fn kill(nodes: &mut [Node], victims: &[usize], downtime: Duration) {
    // A slow broker keeps rows in flight, so that the kill is likely to strike in mid-batch.
    let slow = Link::Slow(Duration::from_millis(100));
    disturb(
        &broker_links(nodes, victims),
        slow,
        Duration::from_millis(300),
    )
    .await;
    signal(nodes, victims, "KILL");
    sleep(downtime).await;

    for &victim in victims {
        let replica = &mut nodes[victim].replica;
        replica.end("KILL").await;
        replica.respawn();
        replica.wait_for_health("live", 200).await;
    }
}

async fn bind_a_full_queue(cluster: &mut Cluster, time: Duration) {
    let remove_queue = cluster.system.broker.refuse("#").await;
    sleep(time).await;

    let caught_up = cluster.catch_up(Instant::now() + SETTLE_TIMEOUT).await;
    if caught_up.is_none() {
        let violation = "isolation: events did not pass an outsider's full queue";
        cluster.violations.push(violation.into());
    }
    remove_queue.await;
}

async fn hold_the_inventory_lock(cluster: &Cluster, time: Duration) {
    let seconds = time.as_secs_f64();
    let sql = format!(
        "SELECT pg_advisory_xact_lock(hashtextextended('inventory', 1)), pg_sleep({seconds})"
    );
    cluster.system.databases[ASSET].execute(&sql).await;
}

impl Fault {
    pub async fn inject(
        self,
        cluster: &mut Cluster,
        clients: &Clients,
        random: &mut fastrand::Rng,
    ) -> Result<()> {
        sleep(Duration::from_millis(random.u64(300..1200))).await;
        let victims: Vec<_> = (0..cluster.nodes.len())
            .step_by(2)
            .map(|first| first + random.usize(..2))
            .collect();
        let short_time = Duration::from_millis(random.u64(300..2000));
        let longer_than_a_claim = CLAIM_TIMEOUT * 7 / 4;
        let nodes = &mut cluster.nodes;
        match self {
            Self::Kill => kill(nodes, &victims, short_time).await,
            Self::Freeze => {
                signal(nodes, &victims, "STOP");
                sleep(longer_than_a_claim).await;
                signal(nodes, &victims, "CONT");
            }
            Self::RollingRestart => {
                for side in 0..2 {
                    cluster.restart(side).await?;
                }
            }
            Self::PostgresCrash => {
                servers("crash-postgres").await?;
                sleep(short_time).await;
                servers("start-postgres").await?;
                cluster.reconnect().await;
            }
            Self::BrokerCrash => {
                servers("crash-rabbitmq").await?;
                servers("start-rabbitmq").await?;
            }
            Self::BrokerAlarm => {
                servers("alarm-on").await?;
                sleep(longer_than_a_claim).await;
                servers("alarm-off").await?;
            }
            Self::BrokerWipe => {
                let started = Utc::now();
                servers("wipe-rabbitmq").await?;
                servers("start-rabbitmq").await?;
                cluster.wipes.push(started..Utc::now());
            }
            Self::Cut | Self::HalfOpen | Self::Slow => {
                let link = match self {
                    Self::Cut => Link::Cut,
                    Self::HalfOpen => Link::HalfOpen,
                    _ => Link::Slow(Duration::from_millis(random.u64(20..200))),
                };
                disturb(&random_links(nodes, &victims, random), link, short_time).await;
            }
            Self::LostConfirms => {
                disturb(
                    &broker_links(nodes, &victims),
                    Link::Deaf,
                    longer_than_a_claim,
                )
                .await
            }
            Self::LateCommit => clients.commit_late().await,
            Self::Switchover => failovers::switch_over_and_back(cluster).await?,
            Self::DatabaseLoss => failovers::lose_the_database(cluster).await,
            Self::RefusingOutsider => bind_a_full_queue(cluster, longer_than_a_claim).await,
            Self::CancelledQueries => silent_faults::cancel_queries(cluster).await,
            Self::DiscardedDeadLetter => {
                silent_faults::discard_a_dead_letter(cluster, clients).await?
            }
            Self::FullDisk => silent_faults::fill_the_disk(cluster).await?,
            Self::HalfOpenPools => failovers::cut_the_pools_half_open(cluster, &victims).await,
            Self::WrongClock => {
                silent_faults::set_a_wrong_clock(cluster, random.usize(..2)).await?
            }
            Self::HeldLock => {
                // Long enough that something must turn red.
                let time = MAX_FALSE_GREEN + short_time * 2 + longer_than_a_claim;
                hold_the_inventory_lock(cluster, time).await;
            }
        }
        Ok(())
    }
}
