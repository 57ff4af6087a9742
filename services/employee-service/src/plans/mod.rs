//! Plans: changes to an employee that count from a day of their own.
//!
//! A plan changes details, starts a leave or ends one. If its day is still to come, it waits, and
//! `schedule` applies it then by the same rule that a direct request would run. If that rule
//! refuses, the plan is Failed. A plan whose day has come is applied at once, and the history says
//! that the change counts from that day.
//!
//! A hire whose job begins later is a plan too, with an `application_id`. `hiring` applies those.

pub mod applying;
pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
