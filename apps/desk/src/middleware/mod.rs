//! What runs around the handlers. `router` has the order.

pub mod auth;
pub mod layout;
pub mod request_metrics;
pub mod security;
