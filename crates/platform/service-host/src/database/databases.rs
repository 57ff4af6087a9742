//! The two connection pools, and getting the database ready.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use backon::{ConstantBuilder, Retryable};
use sea_orm::{DatabaseConnection, SqlxPostgresConnector};
use shared_kernel::{
    CancellationToken, Error,
    postgres::{Ledger, LockWait, Migration, PostgresStore, preflight::narrow_encoding},
};

use super::{
    clock::Clock,
    host,
    idle::IdleConnections,
    pool::{PoolInvalidation, pool},
    primary::Primary,
    url,
};
use crate::settings::Settings;

const RELAY_CONNECTIONS: u32 = 4;
const RETRY_DELAY: Duration = Duration::from_millis(500);

// What a starting replica tells its callers.
const MIGRATING: &str = "it is migrating its database";
const UNREACHABLE: &str = "its database does not answer";

/// One database through two pools, so that a burst of requests cannot starve the relay.
pub(crate) struct Databases {
    pub requests: DatabaseConnection,
    pub relay: DatabaseConnection,
    pub primary: Primary,
    pub clock: Clock,
}

/// The kernel's store on each of the two pools.
pub(crate) struct Stores {
    pub requests: Arc<PostgresStore>,
    pub relay: Arc<PostgresStore>,
}

impl Databases {
    /// Checks the settings, and opens no connection yet.
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let url = settings
            .database_url
            .as_deref()
            .context("DATABASE_URL is required")?;
        let parsed = url::parse(url, |name| std::env::var(name).ok()).context("DATABASE_URL")?;
        if !parsed.ignored.is_empty() {
            tracing::warn!(
                parameters = parsed.ignored.join(", "),
                "DATABASE_URL has parameters that have no effect here"
            );
        }
        let hosts = host::hosts(&parsed).context("DATABASE_URL")?;

        let invalidation = PoolInvalidation::default();
        let idle =
            IdleConnections::new().context("cannot open a Unix socket for the connection pools")?;
        let idle = Arc::new(idle);
        let pool_of = |size| pool(&hosts[0].options, size, &invalidation, &idle);
        let relay_pool = pool_of(RELAY_CONNECTIONS);
        let request_pool = pool_of(settings.database_pool_size);

        let relay = SqlxPostgresConnector::from_sqlx_postgres_pool(relay_pool.clone());
        let requests = SqlxPostgresConnector::from_sqlx_postgres_pool(request_pool.clone());
        let pools = [relay_pool, request_pool];
        Ok(Self {
            requests,
            clock: Clock::new(relay.clone()),
            relay,
            primary: Primary::new(hosts, parsed.connect_timeout, pools, invalidation),
        })
    }

    /// Waits for the database, applies the kernel's, the host's and the service's migrations, opens
    /// the stores, and reads the clock. Meanwhile it tells `report` what it is waiting for.
    pub async fn prepare(
        &self,
        migrations: &[Migration],
        report: impl Fn(&str),
    ) -> anyhow::Result<Stores> {
        self.primary.wait(&report).await?;
        self.following_the_primary(async {
            self.check_encoding(&report).await?;
            self.migrate(migrations, &report).await
        })
        .await
    }

    /// Runs a step of the start, and moves the pools if the primary changes meanwhile. After a
    /// switchover the step would otherwise try the old host for ever.
    pub async fn following_the_primary<T>(&self, step: impl Future<Output = T>) -> T {
        tokio::select! {
            result = step => result,
            never = self.primary.watch() => match never {},
        }
    }

    /// Follows the primary and the database's clock until `stop`.
    pub async fn watch(self: Arc<Self>, stop: CancellationToken) {
        let watching = async { tokio::join!(self.primary.watch(), self.clock.watch()) };
        stop.run_until_cancelled(watching).await;
    }

    /// Refuses a new database whose encoding lacks characters. One that is in use gets a warning.
    async fn check_encoding(&self, report: impl Fn(&str)) -> anyhow::Result<()> {
        let read = || narrow_encoding(self.relay.get_postgres_connection_pool());
        let narrow = self.retry_while_unavailable(read, report).await;
        let Some(encoding) = narrow.context("DATABASE_URL")? else {
            return Ok(());
        };

        ensure!(
            !encoding.is_unmigrated,
            "DATABASE_URL: the database's encoding is {}, which lacks letters of people's names; \
             create it with ENCODING 'UTF8'",
            encoding.name
        );
        tracing::warn!(
            encoding = encoding.name,
            "the database's encoding is not UTF8, so text with other letters gets 422; \
             dump it and restore it into a UTF8 database"
        );
        Ok(())
    }

    async fn migrate(
        &self,
        migrations: &[Migration],
        report: impl Fn(&str),
    ) -> anyhow::Result<Stores> {
        report(MIGRATING);
        let report_lock_wait = |wait: Option<&LockWait>| match wait {
            Some(wait) => report(&wait.to_string()),
            None => report(MIGRATING),
        };
        let ledgers = [
            Ledger::new("host_migrations", unit_of_work::MIGRATIONS),
            Ledger::new("service_migrations", migrations),
        ];

        let open = || async {
            let requests =
                PostgresStore::open_with(&self.requests, &ledgers, report_lock_wait).await?;
            let relay = PostgresStore::open_reporting(&self.relay, report_lock_wait).await?;
            self.clock.read().await?;
            Ok(Stores {
                requests: Arc::new(requests),
                relay: Arc::new(relay),
            })
        };
        self.retry_while_unavailable(open, &report)
            .await
            .context("cannot migrate the database in DATABASE_URL")
    }

    async fn retry_while_unavailable<T, F: Future<Output = Result<T, Error>>>(
        &self,
        attempt: impl FnMut() -> F,
        report: impl Fn(&str),
    ) -> Result<T, Error> {
        let forever = ConstantBuilder::new()
            .with_delay(RETRY_DELAY)
            .without_max_times();
        attempt
            .retry(forever)
            .when(|error| matches!(error, Error::Unavailable(_)))
            .notify(|error, _| {
                report(UNREACHABLE);
                self.primary.task.part("migrating").record_error(error);
            })
            .await
    }
}
