//! What a service says about records that an earlier release stored with their text only trimmed.

use sea_orm::DatabaseTransaction;

use crate::{aggregate::Aggregate, error::Result};

/// An aggregate whose stored rows the host cleans once, after a migration has listed them in
/// `uncleaned_records`. That is not a change to the record: it gets no new version, history entry
/// or event.
pub trait Cleanable: Aggregate {
    /// The key columns that are unique in a tenant. `refresh_keys` must fill them with
    /// [`refresh_unique_key`](crate::text::refresh_unique_key), and the schema needs the function
    /// `set_unique_values`.
    const UNIQUE_KEYS: &'static [&'static str] = &[];

    /// An SQL condition for the records that give a unique key up to one that is still in use.
    const HAS_ENDED: &'static str = "false";

    /// Cleans the texts by which it is found or matched. `refresh_keys` is called afterwards.
    fn clean_texts(&mut self);

    /// Cleans what other tables hold about these records, which are given as they were stored.
    fn clean_related(
        _: &DatabaseTransaction,
        _: &[Self],
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }
}
