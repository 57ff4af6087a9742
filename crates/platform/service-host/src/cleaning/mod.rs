//! Cleans the text and the keys that an earlier release stored, before the service answers or
//! handles anything.
//!
//! The rule needs Unicode's tables, so a migration cannot apply it. The migration lists the records
//! in `uncleaned_records` instead, and they are worked off here. A restored older dump is migrated,
//! and so listed, again.

mod records;
mod savepoint;
mod start;
mod table;
mod unique_keys;

pub(crate) use self::{start::run, table::CleanableTable};
