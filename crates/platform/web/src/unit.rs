//! A unit of work that can answer a request. The answer is stored under its idempotency key in the
//! same commit.

use std::{ops::Deref, sync::Arc, time::Duration};

use api_types::common::{Created, Warning};
use chrono::NaiveDate;
use futures_util::future::BoxFuture;
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement, TransactionTrait};
use serde::Serialize;
use shared_kernel::postgres::read_clock;
use unit_of_work::{
    Aggregate, Database, KeyOf, Origin, Precondition, Result, TenantScope, Tracked, Unit, View,
    id_of,
};

use crate::{
    idempotency::IdempotencyKey,
    reply::{Answer, Success},
    trace,
};

/// What routes, handlers and scheduled steps are given. The service host exports it as `Unit`. It
/// derefs to the plain [`Unit`], which knows nothing of HTTP, and which a service's queries take.
pub struct AnsweringUnit {
    unit: Unit,

    /// For the host's own tables and settings, which belong to no aggregate.
    pub(crate) transaction: Arc<DatabaseTransaction>,

    pub(crate) idempotency_key: Option<IdempotencyKey>,
}

impl Deref for AnsweringUnit {
    type Target = Unit;

    fn deref(&self) -> &Unit {
        &self.unit
    }
}

impl TenantScope for AnsweringUnit {
    fn view(&self) -> View<'_> {
        self.unit.view()
    }

    fn today(&self) -> NaiveDate {
        self.unit.today()
    }
}

impl AnsweringUnit {
    /// A wait for a lock holds a connection, so it ends after `lock_wait`, with
    /// [`Error::Busy`](unit_of_work::Error::Busy).
    pub fn begin(
        database: &Arc<Database>,
        origin: Origin,
        precondition: Option<Precondition>,
        lock_wait: Duration,
    ) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let transaction = database.pool.begin().await?;

            // One round trip both reads the clock and sets the timeout.
            let set_up = Statement::from_sql_and_values(
                DbBackend::Postgres,
                "SELECT clock_timestamp(), set_config('lock_timeout', $1, true)",
                [lock_wait.as_millis().to_string().into()],
            );
            read_clock(&transaction, set_up).await?;

            Ok(Self::within(
                Arc::new(transaction),
                database,
                origin,
                precondition,
            ))
        })
    }

    /// Joins a transaction that is open already. Its events carry on the present trace.
    pub fn within(
        transaction: Arc<DatabaseTransaction>,
        database: &Arc<Database>,
        mut origin: Origin,
        precondition: Option<Precondition>,
    ) -> Self {
        origin.trace = trace::current().unwrap_or(origin.trace);
        let unit = Unit::within(Arc::clone(&transaction), database, origin, precondition);
        Self {
            unit,
            transaction,
            idempotency_key: None,
        }
    }

    /// Sets how long the unit may do nothing before the database ends it, and frees its locks.
    pub async fn allow_idle(&self, limit: Duration) -> Result<()> {
        let allow = format!(
            "SET LOCAL idle_in_transaction_session_timeout = {}",
            limit.as_millis()
        );
        self.transaction.execute_unprepared(&allow).await?;
        Ok(())
    }

    /// The whole of an action that touches one aggregate: lock, rule, save, commit, answer.
    pub async fn act<A: Aggregate>(
        self,
        id: KeyOf<A>,
        rule: impl FnOnce(&mut A) -> Result<A::Change>,
    ) -> Answer {
        let mut aggregate = self.lock::<A>(id).await?;
        aggregate.apply(rule)?;
        self.updated(aggregate).await
    }

    /// Saves, commits and answers 200.
    pub async fn updated<A: Aggregate>(self, mut resource: Tracked<A>) -> Answer {
        self.save(&mut resource).await?;
        self.answer(Success::of(&*resource)?).await
    }

    /// Saves, commits and answers 201.
    pub async fn created<A: Aggregate>(self, collection: &str, mut resource: Tracked<A>) -> Answer {
        self.save(&mut resource).await?;
        let location = format!("{collection}/{}", id_of(&*resource));
        let success = Success::of(&*resource)?.created_at(location);
        self.answer(success).await
    }

    /// As [`created`](Self::created), with warnings in the answer.
    pub async fn created_with<A: Aggregate>(
        self,
        collection: &str,
        mut resource: Tracked<A>,
        warnings: Vec<Warning>,
    ) -> Answer {
        self.save(&mut resource).await?;
        let location = format!("{collection}/{}", id_of(&*resource));
        let created = Created {
            record: &*resource,
            warnings,
        };
        let success = Success::showing(&*resource, &created)?.created_at(location);
        self.answer(success).await
    }

    /// Commits and answers 200 with something that is not a resource.
    pub async fn report(self, report: &impl Serialize) -> Answer {
        let success = Success {
            location: None,
            version: None,
            body: serde_json::to_string(report)?,
            body_without_secret: None,
        };
        self.answer(success).await
    }

    /// Commits and answers, once all is saved.
    pub fn answer(self, success: Success) -> BoxFuture<'static, Answer> {
        Box::pin(async move {
            if let Some(key) = &self.idempotency_key {
                key.store_answer(&self.transaction, &self, &success).await?;
            }
            self.commit().await?;
            Ok(success)
        })
    }

    /// See [`Unit::commit`].
    pub fn commit(self) -> BoxFuture<'static, Result<()>> {
        // Only the last holder of the transaction can commit it.
        drop(self.transaction);
        Box::pin(self.unit.commit())
    }
}
