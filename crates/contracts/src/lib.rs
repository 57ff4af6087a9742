//! Every StaffRelay event, and the catalog of who publishes and who consumes it.
//!
//! Each topic has a module with its event types and its part of the [`catalog`]. These types are a
//! promise to other programs; `docs/api.md` says how they may change. Their doc comments are
//! published as the descriptions in `/asyncapi.json`.

#[macro_use]
mod macros;

pub mod asset;
pub mod employee;
mod erasure;
pub mod hire;
mod producer;
pub mod recruitment;

use shared_kernel::EventSpec;

pub use erasure::ERASED;
pub use producer::*;

/// Bindings, receipts and `/asyncapi.json` all come from this list.
pub fn catalog() -> Vec<EventSpec> {
    [
        employee::catalog(),
        hire::catalog(),
        recruitment::catalog(),
        asset::catalog(),
    ]
    .concat()
}
