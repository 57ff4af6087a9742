//! Following each person's employment: a joiner is ordered a starter kit, a leaver's assets fall
//! due and their requests are rejected, and an erased person's data is deleted.

pub mod handlers;
pub mod rules;
