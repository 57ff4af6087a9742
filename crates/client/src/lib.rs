//! A client of the services' HTTP APIs, for `staffctl` and the desk.

pub mod personal_data;
pub mod records;
mod service;

pub use service::{Refusal, Service, Unreachable, http_client, is_busy, is_not_found, is_unknown_route};
