//! Finds the host that can be written, and keeps the pools on it.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use anyhow::anyhow;
use futures_util::{StreamExt, stream::FuturesOrdered};
use operations::{Unwritable, check_writable};
use shared_kernel::Task;
use sqlx::{ConnectOptions, PgPool};
use tokio::time::{sleep, timeout};

use super::{host::Host, idle, pool::PoolInvalidation, tunnel::TLS_FAILED};

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Primary {
    hosts: Vec<Host>,
    connect_timeout: Duration,
    /// The place in `hosts` of the one that the pools use.
    current: AtomicUsize,
    /// The first is asked whether it can write.
    pools: [PgPool; 2],
    invalidation: PoolInvalidation,
    pub task: Task,
}

impl Primary {
    pub(super) fn new(
        hosts: Vec<Host>,
        connect_timeout: Duration,
        pools: [PgPool; 2],
        invalidation: PoolInvalidation,
    ) -> Self {
        Self {
            hosts,
            connect_timeout,
            current: AtomicUsize::new(0),
            pools,
            invalidation,
            task: Task::new("database"),
        }
    }

    async fn try_host(&self, host: &Host) -> Result<(), Unwritable> {
        let connected = timeout(self.connect_timeout, host.options.connect()).await;
        let mut connection = connected
            .unwrap_or_else(|late| Err(sqlx::Error::Io(late.into())))
            .map_err(Unwritable::Away)?;
        let verdict = check_writable(&mut connection).await;
        idle::close(connection).await;
        verdict
    }

    /// Asks all hosts at once. The present one wins if it can write, and else the first after it
    /// that can.
    async fn find(&self) -> Result<(), Vec<(String, Unwritable)>> {
        let hosts = &self.hosts;
        let mut faults = Vec::new();
        let in_turn = hosts
            .iter()
            .enumerate()
            .cycle()
            .skip(self.current.load(Ordering::Relaxed))
            .take(hosts.len());
        let mut answers: FuturesOrdered<_> = in_turn
            .map(|(place, host)| async move { (place, host, self.try_host(host).await) })
            .collect();
        while let Some((place, host, answer)) = answers.next().await {
            if let Err(fault) = answer {
                faults.push((host.name.clone(), fault));
                continue;
            }
            if self.current.swap(place, Ordering::Relaxed) != place {
                tracing::info!(
                    host = host.name,
                    "moved to the database host that can be written"
                );
            }
            self.pools
                .iter()
                .for_each(|pool| pool.set_connect_options(host.options.clone()));
            // The same address may lead to another server now.
            self.invalidation.invalidate_until(Instant::now());
            return Ok(());
        }
        Err(faults)
    }

    /// Waits for a host that can be written, and meanwhile tells `say` why there is none.
    pub async fn wait(&self, say: &impl Fn(&str)) -> anyhow::Result<()> {
        while let Err(faults) = self.find().await {
            if let Some(error) = faults.iter().find_map(|(_, fault)| hopeless(fault)) {
                return Err(error.context("DATABASE_URL"));
            }
            self.task.failed(in_words(&faults));
            let plainest = faults
                .iter()
                .map(|(_, fault)| fault)
                .min_by_key(|fault| matches!(fault, Unwritable::Away(_)));
            say(&plainest.map(Unwritable::to_string).unwrap_or_default());
            sleep(LOOK_EVERY).await;
        }
        self.task.succeeded();
        Ok(())
    }

    pub async fn watch(&self) -> Infallible {
        loop {
            sleep(LOOK_EVERY).await;
            let Err(fault) = check_writable(&self.pools[0]).await else {
                self.task.succeeded();
                continue;
            };
            // The search may take seconds, in which requests must not be told that the database
            // works.
            self.task.part("the pool").failed(&fault);
            match self.find().await {
                Ok(()) => self.task.succeeded(),
                Err(faults) => self.task.failed(in_words(&faults)),
            }
            self.task.part("the pool").withdraw();
        }
    }
}

fn in_words(faults: &[(String, Unwritable)]) -> String {
    let told = faults.iter().map(|(host, fault)| match fault {
        Unwritable::Away(cause) => format!("{fault} at {host}: {cause}"),
        Unwritable::Refuses(_) => format!("{fault}, at {host}"),
    });
    told.collect::<Vec<_>>().join("; ")
}

/// Credentials or a certificate that are refused will not get better by waiting.
fn hopeless(fault: &Unwritable) -> Option<anyhow::Error> {
    const TLS: &str = "TLS, as `sslmode` and `sslrootcert` ask for it";
    match fault {
        Unwritable::Away(sqlx::Error::Database(error))
            if error.code().is_some_and(|code| code.starts_with("28")) =>
        {
            Some(anyhow!("{}", error.message()))
        }
        Unwritable::Away(sqlx::Error::Database(error))
            if error.code().as_deref() == Some(TLS_FAILED) =>
        {
            Some(anyhow!("{TLS}: {}", error.message()))
        }
        Unwritable::Away(sqlx::Error::Io(error))
            if error
                .get_ref()
                .is_some_and(|cause| cause.is::<rustls::Error>()) =>
        {
            Some(anyhow!("{TLS}: {error}"))
        }
        Unwritable::Away(sqlx::Error::Tls(error) | sqlx::Error::Configuration(error)) => {
            Some(anyhow!("{TLS}: {error}"))
        }
        _ => None,
    }
}
