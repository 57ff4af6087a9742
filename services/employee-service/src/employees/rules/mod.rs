//! The rules of an employment, most of them as methods of `Employee`.
//!
//! ```text
//! Onboarding --start date--> Active <--> OnLeave
//!                              |  terminate, with a last day that has not passed
//!                              v
//!                          Offboarding --day after the last day--> Terminated
//! ```
//!
//! A termination with no last day, or with an earlier one, leads straight to Terminated. From
//! there a reinstatement continues the same employment, and a rehire begins the next one.
//!
//! A rule changes the record and returns the [`Change`] that it made. Callers run it through
//! `Tracked::apply`, which writes the history and the event, and which does nothing if the record
//! is the same afterwards. No rule reads a clock: callers say what day it is.

mod details;
mod errors;
mod events;
mod handover;
mod leave;
pub mod patch;
mod starting;
mod termination;
mod voiding;

pub use self::{errors::dates_out_of_order, events::Change, termination::Termination};
