//! The connections to PostgreSQL and RabbitMQ, locks, migrations and clocks.

mod clocks;
mod connections;
mod kernel_boundary;
mod locks;
mod migrations;
mod server_logs;
mod servers;
mod tls;
