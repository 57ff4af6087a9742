//! The SQL and the locks for employees.

pub mod addresses;
mod cleaning;
pub mod lost_events;
pub mod managers;
pub mod numbers;
pub mod org_chart;
pub mod past;
pub mod search;
