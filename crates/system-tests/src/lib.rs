//! Runs the real services as processes, for the system tests, the benchmarks and the chaos runs.

mod api;
mod replica;
mod system;

pub use api::{Answer, Api, Person, text};
pub use replica::Replica;
pub use system::{ASSET, EMPLOYEE, Programs, RECRUITMENT, SERVICES, System};
