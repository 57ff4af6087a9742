//! Holders: this service's record of each employee, built from the employee service's events.

pub mod model;
pub mod queries;
pub mod rules;
