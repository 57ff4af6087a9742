//! Reports on the past: a person's employments, and the headcount by month.

mod queries;
pub mod routes;
