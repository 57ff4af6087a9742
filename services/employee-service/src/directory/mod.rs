//! The staff directory, which everyone in a company may be given.
//!
//! Nothing in it tells who is on leave, is about to leave or is yet to start, and it searches only
//! what it shows.

mod queries;
pub mod routes;
