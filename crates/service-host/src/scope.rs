//! The one way to start a business query, so that it cannot lack its tenant.

use chrono::NaiveDate;
use sea_orm::{
    ConnectionTrait, EntityTrait, QueryFilter, Select,
    sea_query::{Expr, ExprTrait},
};
use uuid::Uuid;

use crate::{Aggregate, Error, Result};

/// A customer whose records no other can read, change or refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tenant(pub i64);

/// A view of one tenant's part of the database.
pub trait Scope: Sync {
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
        async move { Ok(self.by_id::<A>(id).one(self.db()).await?) }
    }

    fn get<A: Aggregate>(&self, id: Uuid) -> impl Future<Output = Result<A>> + Send {
        async move { self.find(id).await?.ok_or(Error::NotFound(A::KIND)) }
    }
}

/// `column = ANY (values)`: one parameter, where `IN` would need one for each value and fail above 65,535.
pub fn any_of<T>(column: &str, values: impl IntoIterator<Item = T>) -> Expr
where
    Vec<T>: Into<sea_orm::Value>,
{
    Expr::cust_with_values(format!("{column} = ANY ($1)"), [values.into_iter().collect::<Vec<T>>()])
}
