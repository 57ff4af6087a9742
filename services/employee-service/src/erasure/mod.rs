//! Erasing a person's data, the proof that every service has done so, and showing them their data.
//!
//! An erased employee's row stays, so that reports and other records still add up, but nothing in
//! it or beside it names them. Two things are kept as digests: their numbers and addresses, so
//! that an old file cannot bring them back, and their departments, so that the headcount of past
//! months stays the same.

pub mod erasing;
pub mod handlers;
pub mod model;
pub mod queries;
pub mod routes;
mod rules;
