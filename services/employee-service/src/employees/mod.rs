//! The employee record: its row, the rules of an employment, and creating, editing and finding
//! people.
//!
//! `docs/contributing.md` lists the steps for adding a field.

pub mod audience;
pub mod listing;
pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
