//! The applications' SQL.

pub mod interviews;
pub mod records;
