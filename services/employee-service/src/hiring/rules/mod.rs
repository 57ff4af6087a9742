//! The rules of hiring.

mod hire;
mod holding;
mod rescission;

pub use self::{
    hire::{AppliedHire, Hire},
    holding::{Likeness, PlainName},
    rescission::Rescission,
};
