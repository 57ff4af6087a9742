//! The real services together, on a real PostgreSQL and a real RabbitMQ.

mod access;
mod company;
mod concurrency;
mod console;
mod contracts;
mod conventions;
mod events;
mod import_assets;
mod import_employees;
mod joiners;
mod leavers;
mod migrations;
mod operators;
mod outages;
mod rooms;
mod scheduler;
mod staffctl;
mod telemetry;
mod tokens;
