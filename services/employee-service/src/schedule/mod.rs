//! Doing what the calendar asks: starts, plans and last days.
//!
//! The job looks at dates, not at the time of day, so it catches up after downtime. Every replica
//! may run it, since each employee is read again under the locks and so each thing happens once.

mod catching_up;
pub mod jobs;
mod queries;
