//! Downloading employees as a file that imports again.

pub mod columns;
mod queries;
pub mod routes;
