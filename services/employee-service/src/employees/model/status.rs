//! An employee's status, as the table stores it.

use api_types::employees::EmployeeStatus;
use sea_orm::entity::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum Status {
    Onboarding,
    #[default]
    Active,
    OnLeave,
    Offboarding,
    Terminated,
}

impl From<Status> for EmployeeStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Onboarding => Self::Onboarding,
            Status::Active => Self::Active,
            Status::OnLeave => Self::OnLeave,
            Status::Offboarding => Self::Offboarding,
            Status::Terminated => Self::Terminated,
        }
    }
}

impl From<EmployeeStatus> for Status {
    fn from(status: EmployeeStatus) -> Self {
        match status {
            EmployeeStatus::Onboarding => Self::Onboarding,
            EmployeeStatus::Active => Self::Active,
            EmployeeStatus::OnLeave => Self::OnLeave,
            EmployeeStatus::Offboarding => Self::Offboarding,
            EmployeeStatus::Terminated => Self::Terminated,
        }
    }
}
