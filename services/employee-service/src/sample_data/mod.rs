//! Removing the sample data, which has a tenant of its own.

mod queries;
pub mod routes;
