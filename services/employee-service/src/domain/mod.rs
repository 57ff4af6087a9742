//! The rules of an employment. No I/O and no clock: callers say what day it is.

mod events;
mod hire;
mod lifecycle;

pub use self::{
    events::Change,
    hire::Hire,
    lifecycle::{Details, Termination},
};
pub use crate::db::employee::{ApplicationId, EmployeeId, Model as Employee, Status};
