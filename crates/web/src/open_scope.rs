//! Queries as plain sea-orm values, for services that are written that way. Whatever can leave the tenant out is deprecated.

use chrono::NaiveDate;
use sea_orm::{
    ConnectionTrait, DbBackend, EntityTrait, QueryFilter, Select, Statement, Value,
    sea_query::{Expr, ExprTrait},
};
use unit_of_work::{Aggregate, Error, Result, Tenant};
use uuid::Uuid;

use crate::{reader::Reader, unit::AnsweringUnit};

/// A view of one tenant's part of the database. Prefer [`unit_of_work::TenantScope`], whose queries cannot leave it.
pub trait Scope: Sync {
    #[deprecated = "a query on it can lack its tenant; use `unit_of_work::TenantScope`"]
    fn db(&self) -> &impl ConnectionTrait;

    fn tenant(&self) -> Tenant;

    /// The date in the service's time zone.
    fn today(&self) -> NaiveDate;

    /// This tenant's rows of a table.
    fn rows<E: EntityTrait>(&self, _table: E) -> Select<E> {
        E::find().filter(Expr::col("tenant_id").eq(self.tenant().0))
    }

    /// This tenant's aggregate with that id.
    fn by_id<A: Aggregate>(&self, id: Uuid) -> Select<A::Entity> {
        self.rows(A::Entity::default()).filter(Expr::col("id").eq(id))
    }

    /// Reads an aggregate without locking it.
    fn find<A: Aggregate>(&self, id: Uuid) -> impl Future<Output = Result<Option<A>>> + Send {
        #[expect(deprecated, reason = "this query has its tenant")]
        async move {
            Ok(self.by_id::<A>(id).one(self.db()).await?)
        }
    }

    fn get<A: Aggregate>(&self, id: Uuid) -> impl Future<Output = Result<A>> + Send {
        async move { self.find(id).await?.ok_or(Error::NotFound(A::KIND)) }
    }
}

impl Scope for AnsweringUnit {
    fn db(&self) -> &impl ConnectionTrait {
        &*self.transaction
    }

    fn tenant(&self) -> Tenant {
        unit_of_work::TenantScope::tenant(self)
    }

    fn today(&self) -> NaiveDate {
        unit_of_work::TenantScope::today(self)
    }
}

impl Scope for Reader {
    fn db(&self) -> &impl ConnectionTrait {
        &self.database.pool
    }

    fn tenant(&self) -> Tenant {
        unit_of_work::TenantScope::tenant(self)
    }

    fn today(&self) -> NaiveDate {
        unit_of_work::TenantScope::today(self)
    }
}

impl AnsweringUnit {
    /// Runs any SQL, and counts its rows. The caller names the tenant in it.
    #[deprecated = "the SQL can lack its tenant; use `run` with `unit_of_work::tenant_sql!`"]
    pub async fn execute(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Result<u64> {
        let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
        Ok(self.transaction.execute_raw(statement).await?.rows_affected())
    }
}
