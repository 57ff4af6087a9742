//! What a service shows its operators: diagnostics and repairs, health, metrics and the console.
//!
//! - `routes` has the HTTP routes. They read and repair through the kernel's store, and
//!   `conversions` turns the kernel's results into the answers in [`api_types::diagnostics`].
//! - `peers` and `idempotency` are middleware for those routes.
//! - `monitor` samples the outbox and the inbox, and `metrics` describes every metric.
//! - `recovery` is what a service supplies so that its state can be announced again, and
//!   `republisher` runs that.
//! - [`console`] is the web page that shows all this.

pub mod console;
mod conversions;
mod idempotency;
mod messaging;
mod metrics;
mod monitor;
mod operator;
mod peers;
mod recovery;
mod republisher;
mod routes;
mod state;
mod writable;

pub use self::{
    idempotency::repair_once,
    messaging::Messaging,
    monitor::{Monitor, SAMPLE_INTERVAL},
    peers::forward_to_peer,
    recovery::Recovery,
    republisher::Republisher,
    routes::{routes, while_starting},
    state::Operations,
    writable::{Unwritable, check_writable},
};
