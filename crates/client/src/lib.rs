//! A client of the services' HTTP APIs, for `staffctl` and the desk.
//!
//! A [`Service`] sends requests as one caller, and reads the answers as the types in [`api_types`].
//! A call that fails gives an [`Error`], whose [`ErrorKind`] tells a refusal from an outage.

mod error;
pub mod field_errors;
pub mod files;
mod import_option;
pub mod personal_data;
mod service;

pub use self::{
    error::{Error, ErrorKind, ErrorResponse},
    import_option::ImportOption,
    service::{Service, http_client, http_client_through},
};
