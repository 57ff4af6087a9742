//! What the erasures of employees and of candidates have in common.

/// What an erasure puts in place of a text that cannot be left out.
pub const ERASED: &str = "Erased";
