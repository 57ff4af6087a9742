//! The starter kit: the categories of equipment that are requested for each of a tenant's joiners.

pub mod model;
pub mod queries;
pub mod routes;
mod rules;
