//! What a `PATCH`, a plan or a file may say about an employee.

use chrono::NaiveDate;
use garde::Validate;
use sea_orm::FromJsonQueryResult;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use unit_of_work::{
    CustomFieldsPatch, Result,
    values::{Day, Email, Name, patch, patch_optional, present},
};
use utoipa::ToSchema;

use super::{Change, Employee, EmployeeId, Handovers};

/// The fields to change. `null` clears one.
#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(as = EmployeePatch, example = json!({"jobTitle": "Staff Engineer"}))]
pub struct Details {
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub first_name: Option<Name>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub last_name: Option<Option<Name>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub email: Option<Option<Email>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub personal_email: Option<Option<Email>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub employee_number: Option<Name>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub job_title: Option<Option<Name>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub department: Option<Option<Name>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Uuid>)]
    pub manager_id: Option<Option<EmployeeId>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub start_date: Option<Option<Day>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub custom_fields: Option<Option<CustomFieldsPatch>>,
}

impl Details {
    /// Those that it names of the fields whose past can be asked.
    pub(super) fn job_fields(&self) -> Vec<&'static str> {
        let named = [self.job_title.is_some(), self.department.is_some(), self.manager_id.is_some()];
        ["jobTitle", "department", "managerId"]
            .into_iter()
            .zip(named)
            .filter(|(_, is)| *is)
            .map(|(field, _)| field)
            .collect()
    }

    /// Takes one of those out, and gives its value if it was named.
    pub(super) fn take_job_field(&mut self, field: &str) -> Option<Value> {
        match field {
            "jobTitle" => self.job_title.take().map(|value| json!(value)),
            "department" => self.department.take().map(|value| json!(value)),
            _ => self.manager_id.take().map(|value| json!(value)),
        }
    }
}

impl Employee {
    pub fn edit(&mut self, details: Details, today: NaiveDate) -> Result<Change> {
        self.require_changeable()?;
        let before = self.clone();
        self.take_details(details)?;
        if self.start_date != before.start_date {
            self.require_start_in_order()?;
        }
        self.postpone_if_moved(&before, today).map(|()| Change::Updated)
    }

    /// As [`edit`](Self::edit), for a caller that checks the dates once it has changed them all.
    pub fn take_details(&mut self, details: Details) -> Result<Change> {
        let start_date = self.start_date;
        let manager_id = self.manager_id;
        patch(&mut self.first_name, details.first_name);
        patch(&mut self.employee_number, details.employee_number);
        patch_optional(&mut self.last_name, details.last_name);
        patch_optional(&mut self.email, details.email);
        patch_optional(&mut self.personal_email, details.personal_email);
        patch_optional(&mut self.job_title, details.job_title);
        patch_optional(&mut self.department, details.department);
        patch_optional(&mut self.manager_id, details.manager_id);
        patch_optional(&mut self.start_date, details.start_date);
        self.began_early_on.take_if(|_| self.start_date != start_date);
        if self.manager_id != manager_id {
            self.handovers = Handovers::default();
        }
        self.custom_fields.merge(details.custom_fields).map(|()| Change::Updated)
    }

    pub fn full_name(&self) -> String {
        self.last_name.as_ref().map_or_else(|| self.first_name.clone(), |last| format!("{} {last}", self.first_name))
    }

    /// How a message names them.
    pub fn label(&self) -> String {
        format!("{} ({})", self.full_name(), self.employee_number)
    }
}
