//! Reading a tenant's feed, and waiting for it to grow. `ingestion` writes it.

pub mod long_poll;
pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
