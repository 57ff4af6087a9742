//! Removing the sample data.

mod queries;
pub mod routes;
