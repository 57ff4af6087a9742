//! Erasing a candidate, and giving all that the service holds on one.
//!
//! A candidate is erased on request, when the employee whom they became is erased, or when they
//! have been idle for longer than `CANDIDATE_RETENTION`. Each erasure has a *proof*, which shows
//! whether every consumer has handled it.
//!
//! An employee's erasure is complete only once that of their candidates is. So this service keeps
//! an `EmployeeErasure` for each, and raises `ErasureReported` whenever its progress changes.

pub mod erasure;
pub mod jobs;
mod model;
mod queries;
pub mod routes;
pub mod rules;
