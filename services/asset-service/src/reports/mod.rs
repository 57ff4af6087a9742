//! The reports of what is in stock, and of what leavers still owe.

mod queries;
pub mod routes;
