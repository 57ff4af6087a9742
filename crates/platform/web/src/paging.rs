//! Lists: filters, `limit`, `cursor` and `total`, and the keyset pager.

use std::{fmt, str::FromStr};

use api_types::common::Page;
use axum::{extract::FromRequestParts, http::request::Parts};
use sea_orm::{EntityTrait, ModelTrait};
use serde::{Deserialize, de::DeserializeOwned};
use unit_of_work::{Error, Rows, Selection, TenantScope};
use uuid::Uuid;

use crate::{input, problem::Problem, reader::Reader};

/// A cursor for a list in the order of some value, and then of ids.
pub struct PlaceBy<V>(pub V, pub Uuid);

impl<V: fmt::Display> fmt::Display for PlaceBy<V> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.0, self.1)
    }
}

impl<V: FromStr> FromStr for PlaceBy<V> {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.split_once('_')
            .and_then(|(value, id)| Some(Self(value.parse().ok()?, id.parse().ok()?)))
            .ok_or(())
    }
}

/// A list's query string. A parameter that `F` does not know is refused, since a mistyped filter
/// would match everything.
pub struct Listing<F> {
    pub filter: F,
    pub limit: usize,
    wants_total: bool,
    cursor: Option<String>,
}

impl<S: Send + Sync, F: DeserializeOwned> FromRequestParts<S> for Listing<F> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Paging {
            limit: Option<usize>,
            total: Option<bool>,
            cursor: Option<String>,
        }
        let query = parts.uri.query().unwrap_or_default();
        let Paging {
            limit,
            total,
            cursor,
        } = input::query(query)?;
        let limit = Some(limit.unwrap_or(50)).filter(|limit| (1..=500).contains(limit));
        Ok(Self {
            filter: input::query_without(query, &["limit", "cursor", "total"])?,
            limit: limit.ok_or_else(|| Error::invalid("limit", "must be between 1 and 500"))?,
            wants_total: total.unwrap_or_default(),
            cursor,
        })
    }
}

impl<F> Listing<F> {
    pub(crate) fn after_cursor(filter: F, limit: usize, cursor: Option<String>) -> Self {
        Self {
            filter,
            limit,
            wants_total: false,
            cursor,
        }
    }

    /// The place that `cursor` names.
    pub fn after<C: FromStr>(&self) -> Result<Option<C>, Problem> {
        let cursor = self.cursor.as_deref().map(str::parse).transpose();
        cursor.map_err(|_| Problem::malformed("cursor: not a `nextCursor` from this list"))
    }

    /// Takes one row more than the limit, which shows that there is a next page.
    pub fn page<T, C: ToString>(&self, mut items: Vec<T>, place: impl Fn(&T) -> C) -> Page<T> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        Page {
            next_cursor: items
                .last()
                .filter(|_| has_more)
                .map(|last| place(last).to_string()),
            items,
            total: None,
        }
    }

    /// Runs the count only if the caller asked for it.
    pub async fn total<E>(
        &self,
        count: impl Future<Output = Result<u64, E>>,
    ) -> Result<Option<u64>, E> {
        if self.wants_total {
            count.await.map(Some)
        } else {
            Ok(None)
        }
    }

    /// A page of a list that is short enough to be read whole.
    pub fn page_of<T, C: FromStr + ToString + PartialEq>(
        &self,
        mut all: Vec<T>,
        place: impl Fn(&T) -> C,
    ) -> Result<Page<T>, Problem> {
        let total = self.wants_total.then_some(all.len() as u64);
        if let Some(after) = self.after::<C>()? {
            all = all
                .into_iter()
                .skip_while(|item| place(item) != after)
                .skip(1)
                .collect();
        }
        Ok(Page {
            total,
            ..self.page(all, place)
        })
    }
}

impl Reader {
    /// A page of a query from [`TenantScope::rows`], in the order of ids, which is that of
    /// creation.
    pub async fn page<E: EntityTrait, F: Sync>(
        &self,
        query: impl Selection<Table = E>,
        listing: &Listing<F>,
    ) -> Result<Page<E::Model>, Problem> {
        let query = query.within(self.view());
        let total = listing.total(query.count()).await?;
        let rows = query
            .page(listing.after()?, listing.limit + 1)
            .all()
            .await?;
        Ok(Page {
            total,
            ..listing.page(rows, row_id::<E>)
        })
    }

    /// As [`page`](Self::page), newest first.
    pub async fn page_back<E: EntityTrait, F: Sync>(
        &self,
        query: Rows<'_, E>,
        listing: &Listing<F>,
    ) -> Result<Page<E::Model>, Problem> {
        let total = listing.total(query.count()).await?;
        let rows = query
            .page_back(listing.after()?, listing.limit + 1)
            .all()
            .await?;
        Ok(Page {
            total,
            ..listing.page(rows, row_id::<E>)
        })
    }
}

fn row_id<E: EntityTrait>(row: &E::Model) -> Uuid {
    row.get(E::Column::from_str("id").unwrap_or_else(|_| panic!("a paged table has an id")))
        .unwrap()
}
