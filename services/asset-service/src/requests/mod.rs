//! Requests: a person's need for a category of equipment. Assigning an asset fulfils one.

pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
