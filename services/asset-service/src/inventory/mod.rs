//! The inventory: the assets, their statuses, and the warnings of duplicates.

pub mod duplicates;
pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
