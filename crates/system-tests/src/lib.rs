//! Runs the real services as processes, for the system tests, the benchmarks, the chaos runs and the upgrade check.

mod api;
mod programs;
mod replica;
mod services;
mod steps;
mod system;

pub use api::{Answer, Api, Person, text};
pub use programs::Programs;
pub use replica::Replica;
pub use services::{ASSET, EMPLOYEE, RECRUITMENT, SERVICES};
pub use steps::{accepted, accepted_for, employee_of, id};
pub use system::System;
