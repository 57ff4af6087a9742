//! The rules and their records, for tests that run them with no database. Nothing inside this
//! crate imports through this module.

pub use crate::{
    custody::model::ClearancePosition,
    employees::{
        model::{ApplicationId, Employee, EmployeeId, Status},
        rules::{Change, Termination},
    },
    hires::model::{HeldHire, HeldHireStatus, HireRecord, HoldReason},
    hiring::rules::{AppliedHire, Hire, Likeness, Rescission},
    plans::{
        model::{Action, Plan, PlanId, PlanStatus},
        rules::Due,
    },
};
