//! Openings: jobs, each with a number of seats.

pub mod model;
pub mod queries;
pub mod routes;
mod rules;
