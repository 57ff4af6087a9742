//! Custody: one person's time with an asset.
//!
//! No table holds custodies. An asset's row has only its present holder, and the earlier ones are
//! read from its history: a custody begins at an `AssetAssigned` entry, and ends at the next entry
//! that returns, reports or retires the asset. An entry that was recorded later than it happened
//! has the real day in `effective_on`.

pub mod clearance;
pub mod history;
pub mod jobs;
pub mod lists;
pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
