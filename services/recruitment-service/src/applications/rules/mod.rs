//! The applications' rules.

pub mod events;
mod interviews;
pub mod stages;
