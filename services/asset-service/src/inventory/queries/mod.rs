//! The inventory's SQL and locks.

pub mod duplicates;
pub mod locks;
pub mod search;
