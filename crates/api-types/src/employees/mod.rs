//! The employee service's requests and answers.

mod directory;
mod employee;
mod filters;
mod held_hires;
mod lifecycle;
mod patch;
mod personal_data;
mod plans;
mod reports;

pub use self::{
    directory::{DirectoryEntry, DirectoryFilter, DirectoryTop},
    employee::{Employee, EmployeeStatus, NewEmployee},
    filters::{DuplicatesFilter, EmployeeFilter, EmployeeSort, StatusList},
    held_hires::{HeldHire, HeldHireDecision, HeldHireFilter, HeldHireStatus, HeldJob, HoldReason},
    lifecycle::{Postponement, Rehire, Reinstatement, Terminate},
    patch::EmployeePatch,
    personal_data::EmployeeData,
    plans::{NewPlan, Plan, PlanAction, PlanCancellation, PlanFilter, PlanStatus},
    reports::{Employment, HeadcountFilter, HeadcountMonth, HeadcountReport},
};
