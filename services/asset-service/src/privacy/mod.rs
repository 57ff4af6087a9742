//! A person's own data. Their erasure comes as an event, and is in `employment`.

pub mod routes;
