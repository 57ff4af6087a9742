//! The unit of work: one transaction, with its tenant, user, correlation, cause and time.

use std::{pin::Pin, sync::Arc};

use chrono::{DateTime, NaiveDate, SubsecRound, Utc};
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, EntityName, FromQueryResult, Statement, Value,
    sea_query::LockType,
};
use shared_kernel::clock;
use uuid::Uuid;

use crate::{
    aggregate::{Aggregate, KeyOf, Tracked, version_of},
    database::Database,
    error::{Error, Result},
    key::Key,
    origin::Origin,
    precondition::Precondition,
    rows::{Selection, View},
    scope::TenantScope,
    sql::{TenantSql, statement, tenant_sql},
};

/// A function that returns this is compiled once, here. An `async fn` is compiled in each service.
pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A request's, a delivery's or a scheduler step's work. Dropping it rolls the work back.
pub struct Unit {
    pub(crate) transaction: Arc<DatabaseTransaction>,
    pub(crate) database: Arc<Database>,
    pub(crate) origin: Arc<Origin>,
    now: DateTime<Utc>,
    precondition: Option<Precondition>,
}

impl TenantScope for Unit {
    fn view(&self) -> View<'_> {
        View::new(&*self.transaction, self.origin.tenant)
    }

    fn today(&self) -> NaiveDate {
        self.database.date_at(self.now)
    }
}

impl Unit {
    pub fn within(
        transaction: Arc<DatabaseTransaction>,
        database: &Arc<Database>,
        origin: Origin,
        precondition: Option<Precondition>,
    ) -> Self {
        Self {
            transaction,
            database: Arc::clone(database),
            origin: Arc::new(origin),
            // The time is kept to the millisecond.
            now: clock::now().trunc_subsecs(3),
            precondition,
        }
    }

    /// When the unit began, by the database's clock.
    pub fn now(&self) -> DateTime<Utc> {
        self.now
    }

    /// The date in the service's time zone.
    pub fn date_at(&self, instant: DateTime<Utc>) -> NaiveDate {
        self.database.date_at(instant)
    }

    /// When a day begins in the service's time zone.
    pub fn start_of(&self, day: NaiveDate) -> DateTime<Utc> {
        self.database.start_of(day)
    }

    /// The key for this database's secrets. Only a service that needs `DATA_KEY` has one.
    pub fn key(&self) -> Result<Arc<Key>> {
        self.database.key.get()
    }

    /// A keyed digest of a text in this tenant, by which it can be recognised without being stored.
    /// It stays the same when `DATA_KEY` is rotated.
    pub fn digest(&self, text: &str) -> Result<Vec<u8>> {
        Ok(self.key()?.digest(self.tenant(), text))
    }

    /// Locks an aggregate until the unit ends, and checks the precondition if it is that one's
    /// target.
    pub async fn lock<A: Aggregate>(&self, id: KeyOf<A>) -> Result<Tracked<A>> {
        self.try_lock(id).await?.ok_or(Error::NotFound(A::KIND))
    }

    /// As [`lock`](Self::lock), for an aggregate that may not exist.
    pub async fn try_lock<A: Aggregate>(&self, id: KeyOf<A>) -> Result<Option<Tracked<A>>> {
        let query = self.by_id::<A>(id).locked(LockType::NoKeyUpdate);
        let Some(state) = query.one().await? else {
            return Ok(None);
        };
        self.check_version(id, version_of(&state))?;
        Ok(Some(Tracked::locked(state)))
    }

    /// Reads an aggregate, which then cannot change until the unit ends. Others may hold it too.
    pub async fn lock_shared<A: Aggregate>(&self, id: KeyOf<A>) -> Result<Option<A>> {
        self.by_id::<A>(id).locked(LockType::Share).one().await
    }

    /// Checks the precondition. Locking does this; only a resource that has no row yet needs the
    /// call.
    pub fn check_version(&self, id: impl Into<Uuid>, version: i64) -> Result<()> {
        match &self.precondition {
            Some(precondition) if precondition.refuses(id.into(), version) => Err(Error::Stale),
            _ => Ok(()),
        }
    }

    /// Locks every aggregate that a query from [`TenantScope::rows`] finds, in the order of their
    /// ids.
    pub async fn lock_all<A: Aggregate>(
        &self,
        query: impl Selection<Table = A::Entity>,
    ) -> Result<Vec<Tracked<A>>> {
        let found = query
            .within(self.view())
            .locked(LockType::NoKeyUpdate)
            .all()
            .await?;
        Ok(found.into_iter().map(Tracked::locked).collect())
    }

    /// Locks those of these aggregates that exist, in the order of their ids.
    pub async fn lock_each<A: Aggregate>(
        &self,
        ids: impl IntoIterator<Item = KeyOf<A>>,
    ) -> Result<Vec<Tracked<A>>> {
        let ids = ids.into_iter().map(Into::into).collect();
        let lock = self.lock_statement(A::Entity::default().table_name(), ids);
        let found = A::find_by_statement(lock).all(&*self.transaction).await?;
        Ok(found.into_iter().map(Tracked::locked).collect())
    }

    fn lock_statement(&self, table: &str, ids: Vec<Uuid>) -> Statement {
        // `id = ANY` would be planned as a scan while the table is small, and stay one while it
        // fills.
        let sql = format!(
            "SELECT found.*
             FROM (
                 SELECT DISTINCT unnest($2::uuid[]) AS id
                 ORDER BY 1
             ) wanted
             CROSS JOIN LATERAL (
                 SELECT *
                 FROM {table}
                 WHERE id = wanted.id AND tenant_id = $1
                 FOR NO KEY UPDATE
             ) found"
        );
        statement(sql, [self.tenant().0.into(), ids.into()])
    }

    /// Takes a named lock on this tenant until the unit ends, for a rule that spans rows.
    pub async fn lock_tenant(&self, name: &str) -> Result<()> {
        let lock = tenant_sql!("SELECT pg_advisory_xact_lock(hashtextextended($2, $1))");
        self.run(lock, [name.into()]).await?;
        Ok(())
    }

    /// Keeps [`lock_tenant`](Self::lock_tenant) out, but not other callers of this.
    pub async fn lock_tenant_shared(&self, name: &str) -> Result<()> {
        let lock = tenant_sql!("SELECT pg_advisory_xact_lock_shared(hashtextextended($2, $1))");
        self.run(lock, [name.into()]).await?;
        Ok(())
    }

    /// Marks the place that [`roll_back_to_savepoint`](Self::roll_back_to_savepoint) returns to.
    pub async fn savepoint(&self) -> Result<()> {
        let sql = "SAVEPOINT unit_of_work";
        self.transaction.execute_unprepared(sql).await?;
        Ok(())
    }

    /// Undoes what was done since the last savepoint, and gives up the locks taken since.
    pub async fn roll_back_to_savepoint(&self) -> Result<()> {
        let sql = "ROLLBACK TO SAVEPOINT unit_of_work";
        self.transaction.execute_unprepared(sql).await?;
        Ok(())
    }

    /// Runs a statement, and counts its rows. `values` are its parameters from `$2` on.
    pub async fn run(
        &self,
        sql: TenantSql,
        values: impl IntoIterator<Item = Value>,
    ) -> Result<u64> {
        let statement = self.view().statement(sql, values);
        self.execute(statement).await
    }

    /// Runs a statement, and counts its rows.
    pub(crate) async fn execute(&self, statement: Statement) -> Result<u64> {
        let result = self.transaction.execute_raw(statement).await?;
        Ok(result.rows_affected())
    }

    /// Runs a statement that always gives a row.
    pub(crate) async fn query_one<T: FromQueryResult>(&self, statement: Statement) -> Result<T> {
        let row = T::find_by_statement(statement)
            .one(&*self.transaction)
            .await?;
        row.ok_or_else(|| Error::Internal("a statement that always gives a row gave none".into()))
    }

    /// Commits a unit that a request or the scheduler opened, and wakes the relay. A delivery's is
    /// the inbox's to commit.
    pub async fn commit(self) -> Result<()> {
        let Some(transaction) = Arc::into_inner(self.transaction) else {
            let message = "a delivery's unit of work cannot be committed by its handler";
            return Err(Error::Internal(message.into()));
        };
        transaction.commit().await?;
        self.database.outbox.wake();
        Ok(())
    }
}
