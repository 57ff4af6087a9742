//! What a service's scheduled work is given.

use std::{io, sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::NaiveDate;
use futures_util::future::BoxFuture;
use sea_orm::{ConnectionTrait, DbBackend, DbErr, ExecResult, QueryResult, RuntimeErr, Statement};
use tokio::time::timeout;
use unit_of_work::{Database, Key, Origin, Result, Tenant, Trace};
use uuid::Uuid;
use web::{AnsweringUnit, BRIEF_LOCK_TIMEOUT};

const STATEMENT_TIMEOUT: Duration = Duration::from_secs(30);

/// One step of a service's scheduled work. It returns whether more is due at once.
pub type ScheduledStep = fn(Scheduler) -> BoxFuture<'static, Result<bool>>;

/// One step of erasing whoever has been idle for so long. It returns whether more is due at once.
pub type ExpiryStep = fn(Scheduler, Duration) -> BoxFuture<'static, Result<bool>>;

/// What a scheduled step works with. Every replica runs the steps, so a step must lock a record and
/// then check again that it is due.
#[derive(Clone)]
pub struct Scheduler(pub(crate) Arc<Database>);

impl Scheduler {
    /// The whole database, for finding which tenants' records are due. A statement gets 30 seconds.
    pub fn all_tenants(&self) -> &impl ConnectionTrait {
        self
    }

    /// By the database's clock, as it was last read. A unit reads it anew.
    pub fn today(&self) -> NaiveDate {
        self.0.today()
    }

    /// Opens a unit of work that starts a flow of its own. It gives up soon on a lock, which the
    /// next step will try again.
    pub async fn unit(&self, tenant: Tenant) -> Result<AnsweringUnit> {
        let origin = Origin {
            tenant,
            user_id: "scheduler".to_owned(),
            correlation_id: Uuid::now_v7().to_string(),
            causation_id: None,
            trace: Trace::default(),
        };
        AnsweringUnit::begin(&self.0, origin, None, BRIEF_LOCK_TIMEOUT).await
    }

    /// See [`Unit::key`](unit_of_work::Unit::key).
    pub fn key(&self) -> Result<Arc<Key>> {
        self.0.key.get()
    }
}

/// The pool, with a timeout on each statement. On a half-open connection a statement would
/// otherwise wait for ever.
#[async_trait]
impl ConnectionTrait for Scheduler {
    fn get_database_backend(&self) -> DbBackend {
        self.0.pool.get_database_backend()
    }

    fn support_returning(&self) -> bool {
        self.0.pool.support_returning()
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        with_timeout(self.0.pool.execute_raw(statement)).await
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        with_timeout(self.0.pool.execute_unprepared(sql)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        with_timeout(self.0.pool.query_one_raw(statement)).await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        with_timeout(self.0.pool.query_all_raw(statement)).await
    }
}

/// A timeout becomes an I/O error, so that it counts as an outage.
async fn with_timeout<T>(statement: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
    if let Ok(result) = timeout(STATEMENT_TIMEOUT, statement).await {
        return result;
    }
    let message = format!("no answer within {STATEMENT_TIMEOUT:?}");
    let cause = sqlx::Error::Io(io::Error::new(io::ErrorKind::TimedOut, message));
    Err(DbErr::Conn(RuntimeErr::SqlxError(cause.into())))
}
