//! The requests and answers of the HTTP APIs.
//!
//! The services write these types, and the client, the desk and `staffctl` read them, so a change
//! to one reaches all of them at compile time. A database row is never an answer: each service
//! converts its rows to these types, and a new column stays private until it is added here.
//!
//! The doc comments of these types are the descriptions in each service's `/openapi.json`.

pub mod assets;
pub mod common;
pub mod custom_fields;
pub mod diagnostics;
pub mod employees;
pub mod id_list;
pub mod imports;
pub mod integration;
pub mod recruitment;
pub mod values;
