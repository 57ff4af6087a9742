//! Hiring: making a hire and taking it back, and the seat that it holds.
//!
//! A hire takes a seat of its opening, and raises `CandidateHired`. The employee service answers in
//! one of two ways. Usually it raises an employee event whose state names the application, which
//! links the two. Or it raises `HireHeld`, if HR must decide first, and then either such an event
//! or `HireDeclined`.
//!
//! The seat is given back if the hire is rescinded or declined, or if the person never starts.

pub mod employment;
pub mod handlers;
pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
