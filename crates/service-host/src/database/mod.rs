//! The connection pools, and getting the database ready.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use backon::{ConstantBuilder, Retryable};
use sea_orm::{DatabaseConnection, SqlxPostgresConnector};
use shared_kernel::postgres::{LockWait, Migration, PostgresStore, migrate_reporting};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;

use crate::settings::Settings;

const RELAY_CONNECTIONS: u32 = 4;
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const TRUSTED_IDLE_TIME: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// A frozen or vanished replica would keep its row locks for hours. A limit that the server already has is kept.
const LIMIT_IDLE_TRANSACTIONS: &str = "SELECT set_config(name, '60s', false)
    FROM (VALUES ('idle_in_transaction_session_timeout')) setting (name) WHERE current_setting(name) = '0'";
const MIGRATING: &str = "it is migrating its database";
const AWAY: &str = "its database does not answer";

/// Two pools, so that a burst of requests cannot starve the relay.
pub(crate) struct Databases {
    pub requests: DatabaseConnection,
    pub relay: DatabaseConnection,
    options: PgConnectOptions,
}

impl Databases {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let url = settings.database_url.as_deref().context("DATABASE_URL is required")?;
        let options = url.starts_with("postgres").then(|| url.parse::<PgConnectOptions>().ok()).flatten();
        let options = options.context("DATABASE_URL: expected postgres://user:password@host:port/database")?;
        // A pooler refuses start-up parameters that it does not know.
        let options = options.extra_float_digits(None).disable_statement_logging();
        Ok(Self {
            requests: pool(&options, settings.database_pool_size),
            relay: pool(&options, RELAY_CONNECTIONS),
            options,
        })
    }

    /// Whether the database is up. Credentials that it refuses will not get better by waiting.
    async fn answer(&self) -> anyhow::Result<bool> {
        let reason = match timeout(ACQUIRE_TIMEOUT, self.options.connect()).await {
            Ok(Ok(connection)) => return Ok(connection.close().await.is_ok()),
            Ok(Err(sqlx::Error::Database(error))) if error.code().is_some_and(|code| code.starts_with("28")) => {
                return Err(anyhow!("DATABASE_URL: {}", error.message()));
            }
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        tracing::warn!(reason, "waiting for the database in DATABASE_URL");
        Ok(false)
    }

    async fn wait(&self, say: &impl Fn(&str)) -> anyhow::Result<()> {
        let mut pauses = backon::BackoffBuilder::build(
            backon::ExponentialBuilder::new()
                .with_min_delay(RETRY_PAUSE)
                .with_max_delay(ACQUIRE_TIMEOUT)
                .without_max_times(),
        );
        while !self.answer().await? {
            say(AWAY);
            tokio::time::sleep(pauses.next().unwrap_or(ACQUIRE_TIMEOUT)).await;
        }
        Ok(())
    }

    /// Waits for the database, applies the kernel's, the host's and the service's migrations, and opens the store on
    /// each pool. Meanwhile it tells `say` what it waits for.
    pub async fn prepare(
        &self,
        service: &[Migration],
        say: impl Fn(&str),
    ) -> anyhow::Result<(Arc<PostgresStore>, Arc<PostgresStore>)> {
        self.wait(&say).await?;
        say(MIGRATING);
        let report = |wait: Option<&LockWait>| say(&wait.map_or(MIGRATING.to_owned(), LockWait::to_string));
        let attempt = || async {
            let for_requests = PostgresStore::open_reporting(&self.requests, report).await?;
            let for_relay = PostgresStore::open_reporting(&self.relay, report).await?;
            migrate_reporting(&self.requests, "host_migrations", unit_of_work::MIGRATIONS, report).await?;
            migrate_reporting(&self.requests, "service_migrations", service, report).await?;
            Ok((Arc::new(for_requests), Arc::new(for_relay)))
        };
        let forever = ConstantBuilder::new().with_delay(RETRY_PAUSE).without_max_times();
        let is_away = |error: &shared_kernel::Error| matches!(error, shared_kernel::Error::Unavailable(_));
        let mut logged = String::new();
        let note = |error: &shared_kernel::Error, _| {
            say(AWAY);
            if std::mem::replace(&mut logged, error.to_string()) != logged {
                tracing::warn!(%error, "cannot migrate the database in DATABASE_URL yet");
            }
        };
        attempt.retry(forever).when(is_away).notify(note).await.context("cannot migrate the database in DATABASE_URL")
    }

    pub async fn raise_versions(&self, by: i64) -> anyhow::Result<()> {
        let mut transaction = self.requests.get_postgres_connection_pool().begin().await.context("DATABASE_URL")?;
        let aggregates = "SELECT quote_ident(table_name) FROM information_schema.columns
                          WHERE table_schema = current_schema() AND column_name IN ('version', 'updated_at_utc')
                          GROUP BY table_name HAVING count(*) = 2 ORDER BY table_name";
        let tables: Vec<String> = sqlx::query_scalar(aggregates).fetch_all(&mut *transaction).await?;
        for table in tables {
            let raise = sqlx::query(AssertSqlSafe(format!("UPDATE {table} SET version = version + $1"))).bind(by);
            println!("{table}: raised {} versions by {by}", raise.execute(&mut *transaction).await?.rows_affected());
        }
        Ok(transaction.commit().await?)
    }
}

/// The driver's own pings have no time limit, so a half-open connection would hold its place in the pool for minutes.
fn pool(options: &PgConnectOptions, size: u32) -> DatabaseConnection {
    async fn ping(connection: &mut PgConnection) -> Result<bool, sqlx::Error> {
        timeout(PING_TIMEOUT, connection.ping()).await.map_err(|_| sqlx::Error::PoolTimedOut)?.map(|()| true)
    }
    let pool = PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .test_before_acquire(false)
        .after_connect(|connection, _| Box::pin(async { connection.execute(LIMIT_IDLE_TRANSACTIONS).await.map(drop) }))
        .before_acquire(|connection, state| {
            Box::pin(async move { if state.idle_for < TRUSTED_IDLE_TIME { Ok(true) } else { ping(connection).await } })
        })
        .after_release(|connection, _| Box::pin(ping(connection)))
        .connect_lazy_with(options.clone());
    SqlxPostgresConnector::from_sqlx_postgres_pool(pool)
}
