//! The real services together, on a real PostgreSQL and a real RabbitMQ.
//!
//! Each folder holds the tests of one feature, and `support` holds what they share. Every test has
//! its own databases and queues. Most begin in one of two ways:
//!
//! - `Company::running()` runs the employee, recruitment and asset services as `company.hr`,
//!   `company.recruiter` and `company.it`. `company.settle()` waits until every event is handled.
//! - `new_system()` runs nothing yet, so the test can change settings and start only what it needs.
//!
//! A record is named by its path, such as `/api/employees/{id}`.

mod api;
mod auth;
mod contracts;
mod database;
mod defaults;
mod desk;
mod employment;
mod erasure;
mod events;
mod imports;
mod integration;
mod lifecycles;
mod operations;
mod rewinds;
mod status;
mod support;
mod text;
