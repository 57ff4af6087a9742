//! Sending webhooks.
//!
//! - The `dispatcher` leases each endpoint that has something due, and starts a sender for it. So
//!   no endpoint waits for another.
//! - A `sender` claims its endpoint's deliveries from the database, and stores their outcomes.
//! - A `claim` sends the deliveries that were claimed together, each in a task of its own.
//! - The `http_client` signs and posts one event, and its `resolver` keeps it out of forbidden
//!   networks.

mod claim;
pub mod dispatcher;
mod http_client;
mod resolver;
mod sender;

pub use self::{
    claim::CLAIM_LIFETIME,
    http_client::{ClientOptions, HttpClient, Message, Target},
};
