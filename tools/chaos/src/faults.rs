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
    cluster::{CLAIM_TIMEOUT, Cluster, TIME_TO_SETTLE, servers},
    failovers,
    honesty::LONGEST_FALSE_GREEN,
    load::Clients,
    silent_faults,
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

async fn disturb(proxies: Vec<&Proxy>, link: Link, time: Duration) {
    proxies.iter().for_each(|proxy| proxy.set(link));
    sleep(time).await;
    proxies.iter().for_each(|proxy| proxy.set(Link::Whole));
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
        let a_while = Duration::from_millis(random.u64(300..2000));
        let past_a_claim = CLAIM_TIMEOUT * 7 / 4;
        let nodes = &mut cluster.nodes;
        match self {
            Self::Kill => {
                // A slow broker keeps rows in flight, so that the kill is likely to strike in
                // mid-batch.
                let brokers = victims
                    .iter()
                    .map(|&victim| &nodes[victim].broker)
                    .collect();
                disturb(
                    brokers,
                    Link::Slow(Duration::from_millis(100)),
                    Duration::from_millis(300),
                )
                .await;
                victims
                    .iter()
                    .for_each(|&victim| nodes[victim].replica.signal("KILL"));
                sleep(a_while).await;
                for victim in victims {
                    nodes[victim].replica.end("KILL").await;
                    nodes[victim].replica.respawn();
                    nodes[victim].replica.wait_for_health("live", 200).await;
                }
            }
            Self::Freeze => {
                victims
                    .iter()
                    .for_each(|&victim| nodes[victim].replica.signal("STOP"));
                sleep(past_a_claim).await;
                victims
                    .iter()
                    .for_each(|&victim| nodes[victim].replica.signal("CONT"));
            }
            Self::RollingRestart => {
                for side in 0..2 {
                    cluster.restart(side).await?;
                }
            }
            Self::PostgresCrash => {
                servers("crash-postgres").await?;
                sleep(a_while).await;
                servers("start-postgres").await?;
                cluster.reconnect().await;
            }
            Self::BrokerCrash => {
                servers("crash-rabbitmq").await?;
                servers("start-rabbitmq").await?;
            }
            Self::BrokerAlarm => {
                servers("alarm-on").await?;
                sleep(past_a_claim).await;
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
                let links_of = |&victim: &usize| match (&nodes[victim], random.u8(..3)) {
                    (node, 0) => vec![&node.database],
                    (node, 1) => vec![&node.broker],
                    (node, _) => vec![&node.database, &node.broker],
                };
                disturb(victims.iter().flat_map(links_of).collect(), link, a_while).await;
            }
            Self::LostConfirms => {
                disturb(
                    victims
                        .iter()
                        .map(|&victim| &nodes[victim].broker)
                        .collect(),
                    Link::Deaf,
                    past_a_claim,
                )
                .await;
            }
            Self::LateCommit => clients.commit_late().await,
            Self::Switchover => failovers::switch_over_and_back(cluster).await?,
            Self::DatabaseLoss => failovers::lose_the_database(cluster).await,
            Self::RefusingOutsider => {
                let mend = cluster.system.broker.refuse("#").await;
                sleep(past_a_claim).await;
                if cluster
                    .catch_up(Instant::now() + TIME_TO_SETTLE)
                    .await
                    .is_none()
                {
                    cluster
                        .violations
                        .push("isolation: events did not pass an outsider's full queue".into());
                }
                mend.await;
            }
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
                let seconds = (LONGEST_FALSE_GREEN + a_while * 2 + past_a_claim).as_secs_f64();
                let hold = format!(
                    "SELECT pg_advisory_xact_lock(hashtextextended('inventory', 1)), pg_sleep({seconds})"
                );
                cluster.system.databases[ASSET].execute(&hold).await;
            }
        }
        Ok(())
    }
}
