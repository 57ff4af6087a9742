//! A query that is tied to its tenant and its connection, so that it cannot run without the first.

use std::collections::BTreeSet;

use sea_orm::{
    DatabaseExecutor, EntityTrait, PrimaryKeyTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, Select, Statement, TryGetableMany, Value,
    sea_query::{Expr, ExprTrait, IntoCondition, LockType, SelectStatement},
};
use uuid::Uuid;

use crate::{
    error::Result,
    sql::{TenantSql, statement},
};

/// A customer whose records no other can read, change or refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tenant(pub i64);

/// A connection that is narrowed to one tenant. No method hands the connection out.
pub struct View<'a> {
    pub(crate) db: DatabaseExecutor<'a>,
    pub(crate) tenant: Tenant,
}

impl<'a> View<'a> {
    pub fn new(db: impl Into<DatabaseExecutor<'a>>, tenant: Tenant) -> Self {
        Self {
            db: db.into(),
            tenant,
        }
    }

    pub(crate) fn rows<E: EntityTrait>(self, select: Select<E>) -> Rows<'a, E> {
        Rows { view: self, select }
    }

    pub(crate) fn statement(
        &self,
        sql: TenantSql,
        values: impl IntoIterator<Item = Value>,
    ) -> Statement {
        let tenant = Value::from(self.tenant.0);
        statement(sql.0, [tenant].into_iter().chain(values))
    }
}

/// Some of one tenant's rows of a table.
#[must_use]
pub struct Rows<'a, E: EntityTrait> {
    view: View<'a>,

    /// The tenant is added last, so that it is always that of the view which runs it.
    select: Select<E>,
}

impl<'a, E: EntityTrait> Rows<'a, E> {
    pub fn filter(self, condition: impl IntoCondition) -> Self {
        self.view.rows(self.select.filter(condition))
    }

    /// For a filter that the caller may have left out.
    pub fn filter_if<T, C: IntoCondition>(
        self,
        value: Option<T>,
        condition: impl FnOnce(T) -> C,
    ) -> Self {
        match value {
            Some(value) => self.filter(condition(value)),
            None => self,
        }
    }

    /// The first `limit` rows after an id, in the order of ids, which is that of creation.
    pub fn page(self, after: Option<Uuid>, limit: usize) -> Self {
        let Self { view, select } = self.filter_if(after, |id| Expr::col("id").gt(id));
        view.rows(select.order_by_asc(Expr::col("id")).limit(limit as u64))
    }

    /// As [`page`](Self::page), newest first.
    pub fn page_back(self, before: Option<Uuid>, limit: usize) -> Self {
        let Self { view, select } = self.filter_if(before, |id| Expr::col("id").lt(id));
        view.rows(select.order_by_desc(Expr::col("id")).limit(limit as u64))
    }

    /// As [`page`](Self::page), in the order of a text and then of ids.
    pub fn page_by(self, text: &'static str, after: Option<(String, Uuid)>, limit: usize) -> Self {
        self.page_by_value(text, after, limit)
    }

    /// The same for an expression of any type, which is never null.
    pub fn page_by_value<V: Into<Value>>(
        self,
        expression: &'static str,
        after: Option<(V, Uuid)>,
        limit: usize,
    ) -> Self {
        let Self { view, select } = self.filter_if(after, |(value, id)| {
            let sql = format!("({expression}, id) > ($1, $2)");
            Expr::cust_with_values(sql, [value.into(), id.into()])
        });
        let ordered = view.rows(select.order_by_asc(Expr::cust(expression)));
        ordered.page(None, limit)
    }

    /// In the order of ids, so that two callers cannot deadlock.
    pub(crate) fn locked(self, lock: LockType) -> Self {
        let Self { view, select } = self;
        view.rows(select.order_by_asc(Expr::col("id")).lock(lock))
    }

    fn in_tenant(&self) -> Expr {
        Expr::col((E::default(), "tenant_id")).eq(self.view.tenant.0)
    }

    fn into_parts(self) -> (Select<E>, DatabaseExecutor<'a>) {
        let in_tenant = self.in_tenant();
        (self.select.filter(in_tenant), self.view.db)
    }

    pub async fn all(self) -> Result<Vec<E::Model>> {
        let (select, db) = self.into_parts();
        Ok(select.all(&db).await?)
    }

    pub async fn one(self) -> Result<Option<E::Model>> {
        let (select, db) = self.into_parts();
        Ok(select.one(&db).await?)
    }

    /// How many they are. Nothing runs until this is awaited.
    pub fn count(&self) -> impl Future<Output = Result<u64>> + Send + '_ {
        let select = self.select.clone().filter(self.in_tenant());
        let counting = select
            .select_only()
            .expr(Expr::cust("count(*)"))
            .into_tuple::<i64>();
        let db = &self.view.db;
        async move { Ok(counting.one(db).await?.unwrap_or_default().unsigned_abs()) }
    }

    /// One text that is computed from the first of them.
    pub async fn text(self, text: &'static str) -> Result<Option<String>> {
        let (select, db) = self.into_parts();
        let select = select.select_only().expr(Expr::cust(text));
        Ok(select.into_tuple().one(&db).await?)
    }

    /// The different texts that are computed from them.
    pub async fn texts(self, text: &'static str) -> Result<BTreeSet<String>> {
        let (select, db) = self.into_parts();
        let select = select.select_only().distinct().expr(Expr::cust(text));
        let texts = select.into_tuple().all(&db).await?;
        Ok(texts.into_iter().collect())
    }

    pub async fn ids(self) -> Result<Vec<<E::PrimaryKey as PrimaryKeyTrait>::ValueType>> {
        let (select, db) = self.into_parts();
        let select = select.select_only().expr(Expr::col("id"));
        Ok(select.into_tuple().all(&db).await?)
    }

    /// As [`ids`](Self::ids), where they may be very many. They come in one array, which takes a
    /// tenth of the memory.
    pub async fn uuids(self) -> Result<Vec<Uuid>> {
        let (select, db) = self.into_parts();
        let ids: Option<Option<Vec<Uuid>>> = select
            .select_only()
            .expr(Expr::cust("array_agg(id)"))
            .into_tuple()
            .one(&db)
            .await?;
        Ok(ids.flatten().unwrap_or_default())
    }

    /// Some columns of each, as a tuple.
    pub async fn columns<T: TryGetableMany>(self, names: &[&'static str]) -> Result<Vec<T>> {
        let (select, db) = self.into_parts();
        let columns = names.iter().map(|name| Expr::col(*name));
        let select = select.select_only().exprs(columns);
        Ok(select.into_tuple().all(&db).await?)
    }

    /// Their ids, for another query's `in_subquery`.
    pub fn ids_subquery(self) -> SelectStatement {
        let (select, _) = self.into_parts();
        select.select_only().expr(Expr::col("id")).into_query()
    }
}

/// A query that a scope will run for its own tenant.
pub trait Selection {
    type Table: EntityTrait;

    fn within(self, view: View<'_>) -> Rows<'_, Self::Table>;
}

impl<E: EntityTrait> Selection for Rows<'_, E> {
    type Table = E;

    fn within(self, view: View<'_>) -> Rows<'_, E> {
        view.rows(self.select)
    }
}

/// A service whose ids are plain UUIDs may also pass plain queries. They are held to the tenant all
/// the same.
impl<E: EntityTrait<PrimaryKey: PrimaryKeyTrait<ValueType = Uuid>>> Selection for Select<E> {
    type Table = E;

    fn within(self, view: View<'_>) -> Rows<'_, E> {
        view.rows(self)
    }
}

/// `column = ANY (values)`: one parameter, where `IN` would need one for each value and fail above
/// 65,535.
pub fn any_of<T>(column: &str, values: impl IntoIterator<Item = T>) -> Expr
where
    Vec<T>: Into<sea_orm::Value>,
{
    let values: Vec<T> = values.into_iter().collect();
    Expr::cust_with_values(format!("{column} = ANY ($1)"), [values])
}
