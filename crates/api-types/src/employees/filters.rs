//! The query parameters that find employees.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::IntoDeserializer};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::employee::EmployeeStatus;
use crate::id_list::IdList;
use crate::values::Day;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EmployeeFilter {
    /// Only these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    pub ids: Option<IdList>,

    /// In any letter case.
    pub employee_number: Option<String>,

    /// One status, or several with commas between.
    #[param(value_type = Option<Vec<EmployeeStatus>>, explode = false)]
    pub status: Option<StatusList>,

    /// Whether they are Active, OnLeave or Offboarding.
    pub employed: Option<bool>,

    /// The work email.
    pub email: Option<String>,

    /// Only for `hr` and `privacy`.
    pub personal_email: Option<String>,

    /// In any letter case.
    pub department: Option<String>,

    pub manager_id: Option<Uuid>,

    pub equipment_cleared: Option<bool>,

    /// Words that must all be in the name, number, email, job title or department. For `hr` and `privacy`, also in
    /// the personal email.
    pub q: Option<String>,

    /// Who was employed that day, with the title, department and manager of that day. `department` and `managerId`
    /// then mean that day's too; all else is today's.
    #[param(value_type = Option<String>, format = Date)]
    pub as_of: Option<Day>,

    /// Those who are Onboarding and start by this day, soonest first.
    #[param(value_type = Option<String>, format = Date)]
    pub starts_by: Option<Day>,

    /// Those who are Offboarding and leave by this day, soonest first.
    #[param(value_type = Option<String>, format = Date)]
    pub leaves_by: Option<Day>,

    /// By last name, and then first name. Without it, the order is that of creation.
    #[param(inline)]
    pub sort: Option<EmployeeSort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum EmployeeSort {
    Name,
}

/// Statuses with commas between.
#[derive(Clone, Debug)]
pub struct StatusList(pub Vec<EmployeeStatus>);

impl Serialize for StatusList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let words: Vec<&str> = self.0.iter().map(|status| status.as_str()).collect();
        serializer.serialize_str(&words.join(","))
    }
}

impl<'de> Deserialize<'de> for StatusList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let statuses = text
            .split(',')
            .map(|word| EmployeeStatus::deserialize(word.trim().into_deserializer()))
            .collect::<Result<_, D::Error>>()?;
        Ok(Self(statuses))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DuplicatesFilter {
    pub first_name: Option<String>,
    pub last_name: Option<String>,
}
