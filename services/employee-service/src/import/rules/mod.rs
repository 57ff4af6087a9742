//! What a row means, given the stored record. In the order in which a row meets them:
//!
//! - [`timeline`]: which of a person's rows is the main one.
//! - [`matcher`]: which person a row is about. [`erased`] keeps erased people out.
//! - [`context`]: what is taken out of the row or added to it, with [`identity`], [`outdated`] and
//!   [`sync`].
//! - [`employment`]: what the rest of the row does to the record.
//! - [`disagreements`]: the warnings for what the row says and the record still does not.
//! - [`chart`]: who reports to whom once all rows are in.
//! - [`calendar`]: which plans a row with an `effectiveOn` makes.

pub mod calendar;
pub mod chart;
pub mod context;
pub mod disagreements;
pub mod employment;
pub mod erased;
pub mod identity;
pub mod matcher;
mod outdated;
mod sync;
pub mod timeline;
