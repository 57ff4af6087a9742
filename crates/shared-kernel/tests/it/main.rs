//! The kernel against a real PostgreSQL and a real RabbitMQ.

mod batch_handlers;
mod batches;
mod conformance;
mod consumer;
mod erasure;
mod fixture;
mod guard;
mod isolation;
mod migrations;
mod model_based;
mod outside_queues;
mod overload;
mod query_plans;
mod queue_repair;
mod races;
mod receipts;
mod refusals;
mod relay;
mod released_formats;
mod retention;
mod rewinds;
mod upgrades;
