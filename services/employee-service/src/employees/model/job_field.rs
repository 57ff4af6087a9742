//! The fields of an employee whose past values can be asked for.

use sea_orm::entity::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text")]
pub enum JobField {
    #[sea_orm(string_value = "jobTitle")]
    JobTitle,
    #[sea_orm(string_value = "department")]
    Department,
    #[sea_orm(string_value = "managerId")]
    Manager,
}

impl JobField {
    /// The field's name in the API and in the history.
    pub fn name(self) -> &'static str {
        match self {
            Self::JobTitle => "jobTitle",
            Self::Department => "department",
            Self::Manager => "managerId",
        }
    }
}
