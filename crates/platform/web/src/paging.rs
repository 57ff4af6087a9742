//! Lists: their filters, `limit`, `cursor` and `total`.
//!
//! Paging is by key, not by offset. A cursor is the sort key of a page's last item, and the next
//! page begins after it. A query fetches one row more than the limit, to learn whether there is a
//! next page.

use std::{fmt, str::FromStr};

use api_types::common::Page;
use axum::{extract::FromRequestParts, http::request::Parts};
use sea_orm::{EntityTrait, ModelTrait};
use serde::{Deserialize, de::DeserializeOwned};
use unit_of_work::{Error, Rows, Selection, TenantScope};
use uuid::Uuid;

use crate::{input, problem::Problem, reader::Reader};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 500;

/// A cursor for a list in the order of some value, and then of ids.
pub struct SortCursor<V>(pub V, pub Uuid);

impl<V: fmt::Display> fmt::Display for SortCursor<V> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.0, self.1)
    }
}

impl<V: FromStr> FromStr for SortCursor<V> {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (value, id) = text.split_once('_').ok_or(())?;
        let value = value.parse().map_err(|_| ())?;
        let id = id.parse().map_err(|_| ())?;
        Ok(Self(value, id))
    }
}

/// The parameters that every list has.
#[derive(Deserialize)]
struct Paging {
    limit: Option<usize>,
    total: Option<bool>,
    cursor: Option<String>,
}

impl Paging {
    fn parse(query: &str) -> Result<Self, Problem> {
        input::query(query)
    }

    fn valid_limit(&self) -> Result<usize, Problem> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            let message = format!("must be between 1 and {MAX_LIMIT}");
            return Err(Error::invalid("limit", message).into());
        }
        Ok(limit)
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
        let query = parts.uri.query().unwrap_or_default();
        let paging = Paging::parse(query)?;

        Ok(Self {
            filter: input::query_without(query, &["limit", "cursor", "total"])?,
            limit: paging.valid_limit()?,
            wants_total: paging.total.unwrap_or_default(),
            cursor: paging.cursor,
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

    /// The sort key that `cursor` names, or `None` for the first page.
    pub fn after<C: FromStr>(&self) -> Result<Option<C>, Problem> {
        let Some(cursor) = &self.cursor else {
            return Ok(None);
        };
        match cursor.parse() {
            Ok(key) => Ok(Some(key)),
            Err(_) => Err(Problem::malformed(
                "cursor: not a `nextCursor` from this list",
            )),
        }
    }

    /// Makes a page from the rows of a query whose limit was one more than this listing's.
    pub fn page<T, C: ToString>(&self, mut items: Vec<T>, sort_key: impl Fn(&T) -> C) -> Page<T> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);

        let next_cursor = match items.last() {
            Some(last) if has_more => Some(sort_key(last).to_string()),
            _ => None,
        };
        Page {
            items,
            next_cursor,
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
        sort_key: impl Fn(&T) -> C,
    ) -> Result<Page<T>, Problem> {
        let total = self.wants_total.then_some(all.len() as u64);
        if let Some(after) = self.after::<C>()? {
            all = all
                .into_iter()
                .skip_while(|item| sort_key(item) != after)
                .skip(1)
                .collect();
        }
        Ok(Page {
            total,
            ..self.page(all, sort_key)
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
    let Ok(column) = E::Column::from_str("id") else {
        panic!("a paged table has an id");
    };
    row.get(column).unwrap()
}
