//! What the asset service says about equipment.
//!
//! This service keeps a copy of who answers for each asset, so that nobody who holds one is voided.
//! It also marks a leaver as cleared once everything is back, which an erasure waits for.
//!
//! The events may come in any order, so each is compared with the last one that was kept. A rewind
//! issues versions again, and replicas' clocks differ, so an event is stale only if its version
//! and its time both say so.

pub mod handlers;
pub mod model;
pub mod queries;
mod rules;
