//! A copy of a test database at one moment, and going back to it. Both cut the connections of
//! whoever uses it.

use sqlx::{AssertSqlSafe, ConnectOptions};

use crate::{database::TestDatabase, wait::wait_until};

impl TestDatabase {
    pub async fn back_up(&self) -> Self {
        let backup = Self::create().await;
        backup.restore(self).await;
        backup
    }

    /// Makes this database a copy of another.
    pub async fn restore(&self, backup: &Self) {
        let target = &self.name;
        let source = &backup.name;
        let mut server = self.server.connect().await.expect("a connection");
        let statements = [
            format!("ALTER DATABASE {source} ALLOW_CONNECTIONS false"),
            format!(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{source}'"
            ),
            format!("DROP DATABASE IF EXISTS {target} WITH (FORCE)"),
            format!("CREATE DATABASE {target} TEMPLATE {source}"),
            format!("ALTER DATABASE {source} ALLOW_CONNECTIONS true"),
        ];
        let copy = async || {
            for sql in &statements {
                sqlx::raw_sql(AssertSqlSafe(sql.clone()))
                    .execute(&mut server)
                    .await?;
            }
            Ok::<(), sqlx::Error>(())
        };
        let _ = wait_until("a copy of the database", copy, Result::is_ok).await;

        // A pooler that was refused meanwhile repeats that refusal for a second.
        for db in [self, backup] {
            if db.url != db.direct_url {
                let query = async || sqlx::raw_sql("SELECT 1").execute(&db.pool).await;
                let _ = wait_until("the pooler", query, Result::is_ok).await;
            }
        }
    }
}
