//! Correcting what the employee service believes about custody and clearances.
//!
//! It may be wrong for two reasons. A database was restored, so that one side has lost events that
//! the other remembers. Or an operator discarded an event that it never handled. In both cases this
//! service announces the present state: a `CustodyListed` for the assets, and `EquipmentRecovered`
//! or `EquipmentOutstanding` for the leavers.

pub mod handlers;
mod queries;
