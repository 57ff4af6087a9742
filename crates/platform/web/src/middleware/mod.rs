//! What happens around a route. A request meets these in this order:
//!
//! 1. [`observe`] gives it a correlation id, a span and a timeout, and records its metrics.
//! 2. [`authenticate`] finds out who is calling.
//! 3. [`report_database_faults`] passes the database's failures on to the service's status.
//! 4. [`wait_for_locks`] runs a write again if it met a lock.

mod authentication;
mod database_faults;
mod lock_waits;
mod observation;

pub use self::{
    authentication::authenticate, database_faults::report_database_faults,
    lock_waits::wait_for_locks, observation::observe,
};
