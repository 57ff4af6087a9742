//! The stored people's positions in the org chart, without the rest of their records.

use std::collections::HashMap;

use sea_orm::FromQueryResult;

use crate::employees::model::{Employee, EmployeeId, Status};

/// Everyone in it is locked.
pub type Links = HashMap<EmployeeId, Link>;

#[derive(Clone, Copy, FromQueryResult)]
pub struct Link {
    pub id: EmployeeId,
    pub manager_id: Option<EmployeeId>,
    pub has_left: bool,
    pub employment: i32,

    /// The weight of their whole record.
    pub weight: i32,
}

impl Link {
    pub fn of(employee: &Employee, weight: usize) -> Self {
        Self {
            id: employee.id,
            manager_id: employee.manager_id,
            has_left: employee.status == Status::Terminated,
            employment: employee.employment,
            weight: weight.try_into().unwrap_or(i32::MAX),
        }
    }
}

/// Someone who got another manager when theirs left.
#[derive(FromQueryResult)]
pub struct HandedOver {
    pub id: EmployeeId,
    pub leaver_id: EmployeeId,

    /// The manager until then.
    pub manager_id: Option<EmployeeId>,
}
