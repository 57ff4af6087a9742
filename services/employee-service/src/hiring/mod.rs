//! What happens when recruitment hires a candidate, or takes a hire back.
//!
//! A `CandidateHired` goes through these steps, in [`handlers`]:
//!
//! 1. It is dropped if it is a repeat, or if its rescind has arrived first.
//! 2. [`recognition`] looks for the employee whom the candidate already is.
//! 3. If that match is doubtful, or the person is leaving, the hire is held. HR then confirms,
//!    separates or declines it, through [`routes`].
//! 4. Otherwise [`applying`] makes a new employee, or gives the known one the job. A leaver is
//!    rehired, and a move that begins later becomes a plan.
//!
//! A hire is never refused, since nobody could be told. An address or a manager that the employee
//! cannot have is left out, and a note in their history says so.
//!
//! Recruitment learns the outcome from the employee's next event, which names the application.

pub mod applying;
pub mod handlers;
mod notes;
mod queries;
mod recognition;
mod rescinding;
pub mod routes;
pub mod rules;
mod settling;
