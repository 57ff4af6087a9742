//! Webhooks: a tenant's endpoints, and sending the feed's events to them.
//!
//! An *endpoint* is a row of `webhooks`: a URL, the patterns of the events that it wants, and the
//! secret that signs them. A *delivery* is one event that an endpoint is owed. An *attempt* is one
//! try at a delivery.

pub mod asyncapi;
pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
pub mod sending;
