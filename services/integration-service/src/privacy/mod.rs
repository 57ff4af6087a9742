//! A person's own data. Their erasure comes as an event, and is in `ingestion`.

mod queries;
pub mod routes;
