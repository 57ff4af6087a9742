//! Filters on ids. sea-orm's own `eq` takes any value, and so any kind of id.

use std::marker::PhantomData;

use sea_orm::{ColumnTrait, sea_query::Expr};

use crate::{id::IdOf, rows::any_of};

/// A column that holds ids of a `K`. Declare it beside its table.
pub struct IdColumn<C, K>(C, PhantomData<fn() -> K>);

impl<C: ColumnTrait, K> IdColumn<C, K> {
    pub const fn new(column: C) -> Self {
        Self(column, PhantomData)
    }

    pub fn is(self, id: IdOf<K>) -> Expr {
        self.0.eq(id)
    }

    pub fn is_any_of(self, ids: impl IntoIterator<Item = IdOf<K>>) -> Expr {
        any_of(self.0.as_str(), ids)
    }
}
