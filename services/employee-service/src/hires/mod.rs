//! What is stored about each of recruitment's hires. `hiring` decides what a hire does.
//!
//! A hire that was applied or rescinded has a `HireRecord`, so that it happens only once and can
//! be undone. A hire that waits for HR's decision is a `HeldHire`. Both are found by the id of the
//! application.

pub mod model;
pub mod queries;
pub mod rules;
