//! How a service announces its present state again: after a rewind or a discard, and when an
//! operator asks.

use futures_util::future::BoxFuture;
use shared_kernel::{Envelope, Republished};
use unit_of_work::{Result, Unit};
use uuid::Uuid;

/// Announces those of the aggregates that exist, and gives the rest.
pub type Restate = for<'a> fn(&'a Unit, Vec<Uuid>, Republished) -> BoxFuture<'a, Result<Vec<Uuid>>>;

/// Announces that those of the aggregates that do not exist are gone, and gives those that cannot
/// be decided yet.
pub type Void = for<'a> fn(&'a Unit, Vec<Uuid>) -> BoxFuture<'a, Result<Vec<Uuid>>>;

/// Announces the present state that makes a discarded event good, if there is one.
pub type Replace = for<'a> fn(&'a Unit, Envelope) -> BoxFuture<'a, Result<()>>;

/// The table that holds a service's aggregates, and the function that announces them.
#[derive(Clone, Copy)]
pub(crate) struct Aggregates {
    pub table: &'static str,
    pub restate: Restate,
}

/// A service's part in healing a rewind. A service needs none if nobody keeps state from its
/// events.
#[derive(Clone, Copy, Default)]
pub struct Recovery {
    pub(crate) aggregates: Option<Aggregates>,
    pub(crate) void: Option<Void>,
    pub(crate) replace: Option<Replace>,
    pub(crate) terminations: &'static [&'static str],
    pub(crate) offers_republish: bool,
}

impl Recovery {
    /// For the aggregates in `table`. `restate` is given lost events' `aggregateId`s, or a page of
    /// the table's `id`s.
    pub fn of(table: &'static str, restate: Restate) -> Self {
        Self {
            aggregates: Some(Aggregates { table, restate }),
            ..Self::default()
        }
    }

    /// For aggregates that other services have heard of, and that a rewind has lost altogether.
    #[must_use]
    pub fn voiding(self, void: Void) -> Self {
        Self {
            void: Some(void),
            ..self
        }
    }

    /// Without this, each discarded event keeps the status red until an operator acknowledges it.
    #[must_use]
    pub fn replacing(self, replace: Replace) -> Self {
        Self {
            replace: Some(replace),
            ..self
        }
    }

    /// The event types whose loss gives someone back what they should not have. They come first in
    /// the list of lost events, and have an alert of their own.
    #[must_use]
    pub fn terminations(self, terminations: &'static [&'static str]) -> Self {
        Self {
            terminations,
            ..self
        }
    }

    /// Adds `POST /diagnostics/outbox/republish`.
    #[must_use]
    pub fn offering_republish(self) -> Self {
        Self {
            offers_republish: true,
            ..self
        }
    }
}
