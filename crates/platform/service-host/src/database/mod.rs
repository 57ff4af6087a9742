//! The connection pools, and getting the database ready.

mod authority;
mod clock;
mod host;
mod idle;
mod local_socket;
mod parameters;
mod pool;
mod primary;
mod tunnel;
mod url;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use backon::{ConstantBuilder, Retryable};
use sea_orm::{DatabaseConnection, SqlxPostgresConnector};
use shared_kernel::postgres::{Ledger, LockWait, Migration, PostgresStore};

use self::{
    clock::Clock,
    idle::IdleConnections,
    pool::{Doubt, pool},
    primary::Primary,
};
use crate::settings::Settings;

const RELAY_CONNECTIONS: u32 = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const MIGRATING: &str = "it is migrating its database";
const AWAY: &str = "its database does not answer";

type Stores = (Arc<PostgresStore>, Arc<PostgresStore>);

/// Two pools, so that a burst of requests cannot starve the relay.
pub(crate) struct Databases {
    pub requests: DatabaseConnection,
    pub relay: DatabaseConnection,
    pub primary: Primary,
    pub clock: Clock,
}

impl Databases {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let url = settings
            .database_url
            .as_deref()
            .context("DATABASE_URL is required")?;
        let address = url::parse(url, |name| std::env::var(name).ok()).context("DATABASE_URL")?;
        if !address.ignored.is_empty() {
            tracing::warn!(
                parameters = address.ignored.join(", "),
                "DATABASE_URL has parameters that have no effect here"
            );
        }
        let hosts = host::hosts(&address).context("DATABASE_URL")?;
        let doubt = Doubt::default();
        let idle = Arc::new(
            IdleConnections::new().context("cannot open a Unix socket for the connection pools")?,
        );
        let pools = [RELAY_CONNECTIONS, settings.database_pool_size]
            .map(|size| pool(&hosts[0].options, size, &doubt, &idle));
        let [relay, requests] = pools
            .clone()
            .map(SqlxPostgresConnector::from_sqlx_postgres_pool);
        let primary = Primary::new(hosts, address.connect_timeout, pools, doubt);
        Ok(Self {
            requests,
            clock: Clock::new(relay.clone()),
            relay,
            primary,
        })
    }

    /// Waits for the database, applies the kernel's, the host's and the service's migrations, opens
    /// the store on each pool, and reads the clock. Meanwhile it tells `say` what it waits for.
    pub async fn prepare(
        &self,
        service: &[Migration],
        say: impl Fn(&str),
    ) -> anyhow::Result<Stores> {
        self.primary.wait(&say).await?;
        self.following_the_primary(self.migrate(service, &say))
            .await
    }

    /// Runs a step of the start. After a switchover it would otherwise try the old host for ever.
    pub async fn following_the_primary<T>(&self, step: impl Future<Output = T>) -> T {
        tokio::select! {
            outcome = step => outcome,
            never = self.primary.watch() => match never {},
        }
    }

    /// Gives the database's encoding if it lacks characters, and whether the database is still
    /// empty.
    async fn narrow_encoding(&self) -> Result<Option<(String, bool)>, shared_kernel::Error> {
        // SQL_ASCII stores whatever bytes it is given.
        let sql = "SELECT name, to_regclass('outbox_messages') IS NULL FROM current_setting('server_encoding') name
                   WHERE name NOT IN ('UTF8', 'SQL_ASCII')";
        Ok(sqlx::query_as(sql)
            .fetch_optional(self.relay.get_postgres_connection_pool())
            .await?)
    }

    async fn migrate(&self, service: &[Migration], say: impl Fn(&str)) -> anyhow::Result<Stores> {
        let forever = ConstantBuilder::new()
            .with_delay(RETRY_PAUSE)
            .without_max_times();
        let is_away =
            |error: &shared_kernel::Error| matches!(error, shared_kernel::Error::Unavailable(_));
        let note = |error: &shared_kernel::Error, _| {
            say(AWAY);
            self.primary.task.part("migrating").stumbled(error);
        };
        let narrow = (|| self.narrow_encoding())
            .retry(forever)
            .when(is_away)
            .notify(note)
            .await
            .context("DATABASE_URL")?;
        if let Some((encoding, is_empty)) = narrow {
            ensure!(
                !is_empty,
                "DATABASE_URL: the database's encoding is {encoding}, which lacks letters of people's names; create it with ENCODING 'UTF8'"
            );
            tracing::warn!(
                encoding,
                "the database's encoding is not UTF8, so text with other letters gets 422; dump it and restore it into a UTF8 database"
            );
        }
        say(MIGRATING);
        let report =
            |wait: Option<&LockWait>| say(&wait.map_or(MIGRATING.to_owned(), LockWait::to_string));
        let ledgers = [
            Ledger::new("host_migrations", unit_of_work::MIGRATIONS),
            Ledger::new("service_migrations", service),
        ];
        let attempt = || async {
            let for_requests = PostgresStore::open_with(&self.requests, &ledgers, report).await?;
            let for_relay = PostgresStore::open_reporting(&self.relay, report).await?;
            self.clock.read().await?;
            Ok((Arc::new(for_requests), Arc::new(for_relay)))
        };
        attempt
            .retry(forever)
            .when(is_away)
            .notify(note)
            .await
            .context("cannot migrate the database in DATABASE_URL")
    }
}
