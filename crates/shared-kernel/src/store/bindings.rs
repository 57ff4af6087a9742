//! The record of the patterns that relays have bound. A broker cannot list its bindings, so this
//! record is the only way to find one that an operator has taken out of the settings.

use std::time::Duration;

use async_trait::async_trait;

use crate::error::Error;

/// A pattern that a relay has bound to a queue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "postgres", derive(sqlx::FromRow))]
#[non_exhaustive]
pub struct Binding {
    /// The queue's name.
    pub queue: String,

    /// The topic pattern.
    pub pattern: String,
}

/// Remembers when each binding was last wanted.
#[async_trait]
pub trait BindingStore: Send + Sync + 'static {
    /// Remembers that these bindings are wanted now, and gives the others that no relay has wanted
    /// for `unwanted_for`.
    async fn note_bindings(
        &self,
        wanted: &[Binding],
        unwanted_for: Duration,
    ) -> Result<Vec<Binding>, Error>;

    /// Forgets a binding that was taken away.
    async fn forget_binding(&self, binding: &Binding) -> Result<(), Error>;
}
