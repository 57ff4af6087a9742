//! The inventory's rules.

pub mod categories;
mod events;
pub mod lifecycle;
