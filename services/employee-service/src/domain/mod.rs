//! The rules of an employment. No I/O and no clock: callers say what day it is.

mod details;
mod erasure;
mod events;
mod hire;
mod leaving;
mod lifecycle;
mod plan;

pub use self::{
    details::Details,
    events::Change,
    hire::{Hire, Likeness, Rescission},
    leaving::{ClearanceNews, Termination},
    plan::{Due, Superseded},
};
pub use crate::db::{
    employee::{ApplicationId, EmployeeId, Model as Employee, Status},
    plan::{Action, Model as Plan, PlanId, Status as PlanStatus},
};
