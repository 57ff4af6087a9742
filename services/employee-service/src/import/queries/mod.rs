//! The import's SQL. Each statement serves a whole batch of rows.

pub mod finder;
pub mod links;
pub mod staff;
pub mod stored;
