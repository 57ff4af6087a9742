//! Runs the real services as processes, for the system tests, the benchmarks, the chaos runs and
//! the upgrade check.

mod api;
mod programs;
mod receiver;
mod replica;
mod services;
mod steps;
mod system;

pub use api::{Answer, Api, Person, text};
pub use programs::Programs;
pub use receiver::{Received, Receiver, Reply};
pub use replica::Replica;
pub use services::{ASSET, EMPLOYEE, INTEGRATION, RECRUITMENT, SERVICES, every_service, listed};
pub use steps::{accepted, accepted_for, employee_of, id};
pub use system::{OutboxCounts, System};
