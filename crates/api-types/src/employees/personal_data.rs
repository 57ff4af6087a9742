//! All that the employee service holds on one person.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{employee::Employee, plans::Plan, reports::Employment};
use crate::common::Trail;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EmployeeData {
    pub employee: Employee,
    pub employments: Vec<Employment>,
    pub plans: Vec<Plan>,
    #[serde(flatten)]
    pub trail: Trail,
}
