//! The one way to start a business query, so that it cannot lack its tenant.

use chrono::NaiveDate;
use sea_orm::{
    EntityTrait, FromQueryResult, Value,
    sea_query::{Expr, ExprTrait},
};
use uuid::Uuid;

use crate::{
    aggregate::{Aggregate, KeyOf},
    error::{Error, Result},
    rows::{Rows, Tenant, View},
    sql::TenantSql,
};

/// One tenant's part of the database. It has no method that gives a connection, so every query
/// starts here.
///
/// ```
/// # use sea_orm::EntityTrait; use unit_of_work::*;
/// # async fn example<A: Aggregate>(unit: &Unit, table: A::Entity) -> Result<()> {
/// unit.rows(table).all().await?;
/// unit.lock_all::<A>(unit.rows(table)).await?;
/// unit.run(tenant_sql!("DELETE FROM hires WHERE tenant_id = $1"), []).await?;
/// # Ok(()) }
/// ```
///
/// None of these compiles:
///
/// ```compile_fail,E0277
/// # use sea_orm::EntityTrait; use unit_of_work::*;
/// # async fn example<A: Aggregate>(unit: &Unit, table: A::Entity) -> Result<()> {
/// A::Entity::find().all(unit).await?;
/// # Ok(()) }
/// ```
///
/// ```compile_fail,E0271
/// # use sea_orm::EntityTrait; use unit_of_work::*;
/// # async fn example<A: Aggregate>(unit: &Unit, table: A::Entity) -> Result<()> {
/// unit.lock_all::<A>(A::Entity::find()).await?;
/// # Ok(()) }
/// ```
///
/// ```compile_fail,E0080
/// # use sea_orm::EntityTrait; use unit_of_work::*;
/// # async fn example<A: Aggregate>(unit: &Unit, table: A::Entity) -> Result<()> {
/// unit.run(tenant_sql!("DELETE FROM hires"), []).await?;
/// # Ok(()) }
/// ```
pub trait TenantScope: Sync {
    fn view(&self) -> View<'_>;

    /// The date in the service's time zone.
    fn today(&self) -> NaiveDate;

    fn tenant(&self) -> Tenant {
        self.view().tenant
    }

    /// This tenant's rows of a table.
    fn rows<E: EntityTrait>(&self, _table: E) -> Rows<'_, E> {
        self.view().rows(E::find())
    }

    /// This tenant's aggregate with that id.
    fn by_id<A: Aggregate>(&self, id: KeyOf<A>) -> Rows<'_, A::Entity> {
        self.rows(A::Entity::default())
            .filter(Expr::col("id").eq(Into::<Uuid>::into(id)))
    }

    /// Reads an aggregate without locking it.
    fn find<A: Aggregate>(&self, id: KeyOf<A>) -> impl Future<Output = Result<Option<A>>> + Send {
        self.by_id::<A>(id).one()
    }

    fn get<A: Aggregate>(&self, id: KeyOf<A>) -> impl Future<Output = Result<A>> + Send {
        async move { self.find(id).await?.ok_or(Error::NotFound(A::KIND)) }
    }

    /// Reads the rows of a statement. `values` are its parameters from `$2` on.
    fn query<T: FromQueryResult + Send>(
        &self,
        sql: TenantSql,
        values: impl IntoIterator<Item = Value>,
    ) -> impl Future<Output = Result<Vec<T>>> + Send {
        let view = self.view();
        let statement = view.statement(sql, values);
        async move { Ok(T::find_by_statement(statement).all(&view.db).await?) }
    }

    /// Runs a statement whose one row has a `count`.
    fn count(
        &self,
        sql: TenantSql,
        values: impl IntoIterator<Item = Value>,
    ) -> impl Future<Output = Result<u64>> + Send {
        #[derive(FromQueryResult)]
        struct Counted {
            count: i64,
        }
        let rows = self.query::<Counted>(sql, values);
        async move { Ok(rows.await?.iter().map(|row| row.count.unsigned_abs()).sum()) }
    }
}
