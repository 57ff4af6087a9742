//! Candidates: the people who may apply.

pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
