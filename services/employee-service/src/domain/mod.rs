//! The rules of an employment. No I/O and no clock: callers say what day it is.

mod details;
mod erasure;
mod events;
mod handover;
mod held_hire;
mod hire;
mod hire_record;
mod leave;
mod leaving;
mod lifecycle;
mod plan;
mod rescission;
mod voiding;

pub use self::{
    details::Details,
    events::Change,
    handover::{Handover, Handovers},
    held_hire::HeldHireChange,
    hire::{AppliedHire, Hire, Likeness},
    hire_record::HireRecord,
    leaving::{ClearanceNews, Termination},
    plan::{Due, Superseded},
    rescission::Rescission,
};
pub use crate::db::{
    employee::{ApplicationId, EmployeeId, Model as Employee, Status},
    held_hire::{HeldHireId, HoldReason, Model as HeldHire, Status as HeldHireStatus, StoredHire},
    plan::{Action, Model as Plan, PlanId, Status as PlanStatus},
};
