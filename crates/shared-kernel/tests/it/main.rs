//! The kernel against a real PostgreSQL and a real RabbitMQ.

mod batches;
mod conformance;
mod consumer;
mod erasure;
mod guard;
mod isolation;
mod migrations;
mod model;
mod outsiders;
mod overload;
mod plans;
mod races;
mod receipts;
mod relay;
mod retention;
mod rewinds;
mod rig;
mod upgrades;
