//! A copy of a test database at one moment, and going back to it. Both cut the connections of
//! whoever uses it.

use sqlx::{AssertSqlSafe, ConnectOptions};

use crate::{TestDatabase, wait_until};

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
        let mut run = async |sql: String| {
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&mut server)
                .await
                .map(drop)
        };
        let copy = async || {
            run(format!("ALTER DATABASE {source} ALLOW_CONNECTIONS false")).await?;
            run(format!(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{source}'"
            ))
            .await?;
            run(format!("DROP DATABASE IF EXISTS {target} WITH (FORCE)")).await?;
            run(format!("CREATE DATABASE {target} TEMPLATE {source}")).await?;
            run(format!("ALTER DATABASE {source} ALLOW_CONNECTIONS true")).await
        };
        let _ = wait_until("a copy of the database", copy, Result::is_ok).await;
        // A pooler that was refused meanwhile repeats that refusal for a second.
        for pooled in [self, backup]
            .into_iter()
            .filter(|db| db.url != db.direct_url)
        {
            let query = async || sqlx::raw_sql("SELECT 1").execute(&pooled.pool).await;
            let _ = wait_until("the pooler", query, Result::is_ok).await;
        }
    }
}
