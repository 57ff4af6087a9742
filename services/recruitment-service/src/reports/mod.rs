//! The hiring reports: how many applications reach each stage, and how long a hire takes.

mod queries;
pub mod routes;
