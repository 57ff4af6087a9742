//! The `employees` table, and the values in it.

pub mod employee;
mod ids;
mod job_field;
mod status;

pub use self::{
    employee::{EmployeeId, Handover, Model as Employee},
    ids::{Application, ApplicationId},
    job_field::JobField,
    status::Status,
};
