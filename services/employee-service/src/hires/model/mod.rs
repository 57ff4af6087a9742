//! The tables `hires` and `held_hires`.

pub mod held_hire;
mod hire_record;

pub use self::{
    held_hire::{HeldHireId, HeldHireStatus, HoldReason, Model as HeldHire, StoredHire},
    hire_record::{FieldChange, HireRecord},
};
