//! A store and a broker in memory, for tests and examples. They pass the same
//! [`conformance`](crate::conformance) suite as PostgreSQL and RabbitMQ, but keep nothing across a
//! restart and are not built for speed. The store cannot be restored, so it takes no part in the
//! [recovery protocol](crate::recovery), and its services can have no witnesses.

mod broker;
mod inbox;
mod outbox;
mod receipts;
mod store;
mod tables;

pub use self::{
    broker::MemoryBroker,
    store::{MemoryStore, MemoryTransaction},
};
