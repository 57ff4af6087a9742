//! An empty database that is dropped with its test.

use std::time::Duration;

use sqlx::{
    AssertSqlSafe, ConnectOptions, PgPool, Postgres, Transaction,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use url::Url;

use crate::{
    isolation::{clean_up, unique_name},
    servers,
    wait::wait_until,
};

pub struct TestDatabase {
    pub url: String,
    /// Leads past any pooler, for a test that needs a session of its own.
    pub direct_url: String,
    pub pool: PgPool,
    pub(crate) server: PgConnectOptions,
    pub name: String,
}

fn options(url: &str) -> PgConnectOptions {
    url.parse::<PgConnectOptions>()
        .expect("a PostgreSQL URL")
        .extra_float_digits(None)
}

fn with_database(server_url: &str, name: &str) -> String {
    let mut url = Url::parse(server_url).expect("a URL");
    url.set_path(name);
    url.into()
}

impl TestDatabase {
    pub async fn create() -> Self {
        Self::create_with("").await
    }

    /// `options_sql` follows the name in `CREATE DATABASE`.
    pub async fn create_with(options_sql: &str) -> Self {
        let url = servers::database_url().await;
        let direct = std::env::var("TEST_DIRECT_DATABASE_URL").unwrap_or_else(|_| url.clone());
        Self::create_behind(&url, &direct, options_sql).await
    }

    /// On a server other than the one that all tests share.
    pub async fn create_on(server_url: &str, options_sql: &str) -> Self {
        Self::create_behind(server_url, server_url, options_sql).await
    }

    async fn create_behind(pooler_url: &str, server_url: &str, options_sql: &str) -> Self {
        let server = options(server_url);
        let name = unique_name();
        let connect = async || server.connect().await;
        let connected = wait_until("PostgreSQL", connect, Result::is_ok).await;

        let sql = format!("CREATE DATABASE {name} {options_sql}");
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut connected.expect("a connection"))
            .await
            .expect("the right to create databases");

        let url = with_database(pooler_url, &name);
        Self {
            pool: Self::pool_at(&url),
            url,
            direct_url: with_database(server_url, &name),
            server,
            name,
        }
    }

    /// A pool for any URL, such as that of a proxy to this database.
    pub fn pool_at(url: &str) -> PgPool {
        PgPoolOptions::new()
            .acquire_timeout(Duration::from_secs(10))
            .connect_lazy_with(options(url))
    }

    pub async fn execute(&self, sql: &str) -> u64 {
        let done = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&self.pool).await;
        done.unwrap_or_else(|error| panic!("{sql}: {error}"))
            .rows_affected()
    }

    /// Runs a statement in a transaction that stays open, with its locks, for as long as it is
    /// kept.
    pub async fn hold(&self, sql: &str) -> Transaction<'static, Postgres> {
        let mut transaction = self.pool.begin().await.expect("a transaction");
        let done = sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut *transaction)
            .await;
        done.unwrap_or_else(|error| panic!("{sql}: {error}"));
        transaction
    }

    /// Makes each write to a table fail, as a bug in a handler would.
    pub async fn break_table(&self, table: &str) {
        self.execute(&format!(
            "ALTER TABLE {table} ADD CONSTRAINT broken CHECK (false) NOT VALID"
        ))
        .await;
    }

    pub async fn mend_table(&self, table: &str) {
        self.execute(&format!("ALTER TABLE {table} DROP CONSTRAINT broken"))
            .await;
    }

    /// The first column of each row.
    pub async fn column<T>(&self, sql: &str) -> Vec<T>
    where
        T: for<'r> sqlx::Decode<'r, Postgres> + sqlx::Type<Postgres> + Send + Unpin,
    {
        let rows = sqlx::query_scalar(AssertSqlSafe(sql))
            .fetch_all(&self.pool)
            .await;
        rows.unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    /// Counts `rows`, which is what follows `FROM`.
    pub async fn count(&self, rows: &str) -> i64 {
        self.column(&format!("SELECT count(*) FROM {rows}")).await[0]
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        clean_up(async || {
            let mut connection = self.server.connect().await?;
            let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&mut connection)
                .await?;
            Ok(())
        });
    }
}
