//! What is stored about an erasure.

pub mod departments;
pub mod keys;
pub mod proof;
