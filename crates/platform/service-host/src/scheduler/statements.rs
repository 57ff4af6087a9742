//! Gives each statement of background work a time limit. On a half-open connection it would
//! otherwise wait for ever.

use std::{io, time::Duration};

use async_trait::async_trait;
use sea_orm::{ConnectionTrait, DbBackend, DbErr, ExecResult, QueryResult, RuntimeErr, Statement};
use tokio::time::timeout;

use super::Scheduler;

const STATEMENT_TIMEOUT: Duration = Duration::from_secs(30);

async fn limited<T>(statement: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
    timeout(STATEMENT_TIMEOUT, statement)
        .await
        .unwrap_or_else(|_| {
            let cause = io::Error::new(
                io::ErrorKind::TimedOut,
                format!("no answer within {STATEMENT_TIMEOUT:?}"),
            );
            Err(DbErr::Conn(RuntimeErr::SqlxError(
                sqlx::Error::Io(cause).into(),
            )))
        })
}

#[async_trait]
impl ConnectionTrait for Scheduler {
    fn get_database_backend(&self) -> DbBackend {
        self.0.pool.get_database_backend()
    }

    fn support_returning(&self) -> bool {
        self.0.pool.support_returning()
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        limited(self.0.pool.execute_raw(statement)).await
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        limited(self.0.pool.execute_unprepared(sql)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        limited(self.0.pool.query_one_raw(statement)).await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        limited(self.0.pool.query_all_raw(statement)).await
    }
}
