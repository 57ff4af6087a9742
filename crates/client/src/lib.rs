//! A client of the services' HTTP APIs, for `staffctl` and the desk.

mod import_option;
pub mod personal_data;
pub mod records;
pub mod remarks;
mod service;

pub use import_option::ImportOption;
pub use service::{
    Refusal, Service, Unreachable, http_client, http_client_through, is_busy, is_not_found,
    is_unknown_route,
};
