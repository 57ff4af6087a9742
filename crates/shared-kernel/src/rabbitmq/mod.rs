//! The RabbitMQ broker: quorum queues, persistent messages and pipelined confirms.
//!
//! [`broker`] chooses a node and keeps the connections. On one [`connection`], [`topology`]
//! declares and deletes queues, [`publish`] sends messages, and [`subscription`] receives them.
//! [`repair`] finds and replaces queues that have no leader.

mod address;
mod broker;
mod connection;
mod errors;
mod names;
mod publish;
mod repair;
mod subscription;
mod topology;
mod wire;

pub use self::broker::RabbitMq;
