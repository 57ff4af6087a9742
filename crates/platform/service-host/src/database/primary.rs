//! Finds the host that can be written, and keeps the pools on it.
//!
//! Each second it asks the server behind the pools whether that can still be written. If not, it
//! asks every host, points the pools at one that can, and invalidates their open connections.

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

use super::{
    host::Host,
    idle,
    pool::PoolInvalidation,
    tunnel::{TLS_FAILED, is_tls_error},
};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// The class of SQLSTATEs for a refused login.
const INVALID_AUTHORIZATION: &str = "28";

pub(crate) struct Primary {
    hosts: Vec<Host>,
    connect_timeout: Duration,

    /// The index in `hosts` of the one that the pools use.
    current: AtomicUsize,

    /// The check goes through the first.
    pools: [PgPool; 2],

    invalidation: PoolInvalidation,
    pub task: Task,
}

/// Why one host cannot be used.
struct HostFault {
    host: String,
    cause: Unwritable,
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
            .unwrap_or_else(|elapsed| Err(sqlx::Error::Io(elapsed.into())))
            .map_err(Unwritable::Unreachable)?;

        let result = check_writable(&mut connection).await;
        idle::close(connection).await;
        result
    }

    /// Asks all hosts at once. The present one wins if it can write, and else the first after it
    /// that can.
    async fn find(&self) -> Result<(), Vec<HostFault>> {
        let current = self.current.load(Ordering::Relaxed);
        let in_order_of_preference = (current..self.hosts.len()).chain(0..current);
        let mut answers: FuturesOrdered<_> = in_order_of_preference
            .map(|index| async move { (index, self.try_host(&self.hosts[index]).await) })
            .collect();

        let mut faults = Vec::new();
        while let Some((index, answer)) = answers.next().await {
            match answer {
                Ok(()) => {
                    self.switch_to(index);
                    return Ok(());
                }
                Err(cause) => faults.push(HostFault {
                    host: self.hosts[index].name.clone(),
                    cause,
                }),
            }
        }
        Err(faults)
    }

    fn switch_to(&self, index: usize) {
        let host = &self.hosts[index];
        let previous = self.current.swap(index, Ordering::Relaxed);
        if previous != index {
            tracing::info!(
                host = host.name,
                "moved to the database host that can be written"
            );
        }

        for pool in &self.pools {
            pool.set_connect_options(host.options.clone());
        }
        // Even the same address may lead to another server now.
        self.invalidation.invalidate_until(Instant::now());
    }

    /// Waits for a host that can be written, and meanwhile tells `report` why there is none.
    pub async fn wait(&self, report: &impl Fn(&str)) -> anyhow::Result<()> {
        while let Err(faults) = self.find().await {
            if let Some(error) = faults
                .iter()
                .find_map(|fault| permanent_error(&fault.cause))
            {
                return Err(error.context("DATABASE_URL"));
            }
            self.task.failed(describe(&faults));

            // A host that answers and refuses says more than one that is silent.
            let refusing = faults
                .iter()
                .find(|fault| matches!(fault.cause, Unwritable::Refused(_)));
            if let Some(fault) = refusing.or(faults.first()) {
                report(&fault.cause.to_string());
            }
            sleep(CHECK_INTERVAL).await;
        }

        self.task.succeeded();
        Ok(())
    }

    pub async fn watch(&self) -> Infallible {
        loop {
            sleep(CHECK_INTERVAL).await;
            let Err(fault) = check_writable(&self.pools[0]).await else {
                self.task.succeeded();
                continue;
            };

            // The search may take seconds, in which requests must not be told that the database
            // works.
            self.task.part("the pool").failed(&fault);
            match self.find().await {
                Ok(()) => self.task.succeeded(),
                Err(faults) => self.task.failed(describe(&faults)),
            }
            self.task.part("the pool").clear_failure();
        }
    }
}

fn describe(faults: &[HostFault]) -> String {
    let lines: Vec<_> = faults
        .iter()
        .map(|HostFault { host, cause }| match cause {
            Unwritable::Unreachable(error) => format!("{cause} at {host}: {error}"),
            Unwritable::Refused(_) => format!("{cause}, at {host}"),
        })
        .collect();
    lines.join("; ")
}

/// Credentials or a certificate that are refused will not get better by waiting.
fn permanent_error(cause: &Unwritable) -> Option<anyhow::Error> {
    const TLS: &str = "TLS, as `sslmode` and `sslrootcert` ask for it";

    let Unwritable::Unreachable(error) = cause else {
        return None;
    };
    match error {
        sqlx::Error::Database(error) => match error.code()?.as_ref() {
            TLS_FAILED => Some(anyhow!("{TLS}: {}", error.message())),
            code if code.starts_with(INVALID_AUTHORIZATION) => Some(anyhow!("{}", error.message())),
            _ => None,
        },
        sqlx::Error::Io(error) if is_tls_error(error) => Some(anyhow!("{TLS}: {error}")),
        sqlx::Error::Tls(error) | sqlx::Error::Configuration(error) => {
            Some(anyhow!("{TLS}: {error}"))
        }
        _ => None,
    }
}
