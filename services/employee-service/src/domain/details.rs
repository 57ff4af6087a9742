//! What a `PATCH`, a plan or a file may say about an employee.

use std::ops::Deref;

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
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    FromJsonQueryResult,
    Serialize,
    Deserialize,
    Validate,
    ToSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(as = EmployeePatch, example = json!({"jobTitle": "Staff Engineer"}))]
pub struct Details {
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub first_name: Option<Name>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[garde(dive)]
    pub last_name: Option<Option<Name>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[garde(dive)]
    pub email: Option<Option<Email>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[garde(dive)]
    pub personal_email: Option<Option<Email>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub employee_number: Option<Name>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[garde(dive)]
    pub job_title: Option<Option<Name>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[garde(dive)]
    pub department: Option<Option<Name>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<Uuid>)]
    pub manager_id: Option<Option<EmployeeId>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub start_date: Option<Option<Day>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[garde(dive)]
    pub custom_fields: Option<Option<CustomFieldsPatch>>,
}

impl Details {
    /// Without the fields that the employee has already.
    pub fn differing_from(self, employee: &Employee) -> Self {
        fn differing<T: Deref<Target = str>>(
            given: Option<Option<T>>,
            stored: &Option<String>,
        ) -> Option<Option<T>> {
            given.filter(|given| given.as_deref() != stored.as_deref())
        }
        Self {
            first_name: self.first_name.filter(|name| **name != employee.first_name),
            employee_number: self
                .employee_number
                .filter(|number| **number != employee.employee_number),
            last_name: differing(self.last_name, &employee.last_name),
            email: differing(self.email, &employee.email),
            personal_email: differing(self.personal_email, &employee.personal_email),
            job_title: differing(self.job_title, &employee.job_title),
            department: differing(self.department, &employee.department),
            manager_id: self.manager_id.filter(|id| *id != employee.manager_id),
            start_date: self
                .start_date
                .filter(|day| day.map(|day| day.0) != employee.start_date),
            custom_fields: match self.custom_fields {
                Some(Some(patch)) => patch
                    .differing_from(employee.custom_fields.texts())
                    .map(Some),
                other => other,
            },
        }
    }

    /// Those that it names of the fields whose past can be asked.
    pub fn job_fields(&self) -> Vec<&'static str> {
        let named = [
            self.job_title.is_some(),
            self.department.is_some(),
            self.manager_id.is_some(),
        ];
        ["jobTitle", "department", "managerId"]
            .into_iter()
            .zip(named)
            .filter(|(_, is)| *is)
            .map(|(field, _)| field)
            .collect()
    }

    /// Takes one of those out, and gives its value if it was named.
    pub fn take_job_field(&mut self, field: &str) -> Option<Value> {
        match field {
            "jobTitle" => self.job_title.take().map(|value| json!(value)),
            "department" => self.department.take().map(|value| json!(value)),
            _ => self.manager_id.take().map(|value| json!(value)),
        }
    }
}

fn unless_empty<T: Deref<Target = str>>(text: Option<T>) -> Option<T> {
    text.filter(|text| !text.is_empty())
}

impl Employee {
    pub fn edit(&mut self, details: Details, today: NaiveDate) -> Result<Change> {
        self.require_changeable()?;
        let before = self.clone();
        self.take_details(details)?;
        if self.start_date != before.start_date {
            self.require_start_in_order()?;
        }
        self.postpone_if_moved(&before, today)
            .map(|()| Change::Updated)
    }

    /// As [`edit`](Self::edit), for a caller that checks the dates once it has changed them all.
    pub fn take_details(&mut self, details: Details) -> Result<Change> {
        let start_date = self.start_date;
        let manager_id = self.manager_id;
        // A stored plan or a queued hire is not validated again, and cleaning may leave nothing of
        // its text.
        patch(&mut self.first_name, unless_empty(details.first_name));
        patch(
            &mut self.employee_number,
            unless_empty(details.employee_number),
        );
        patch_optional(&mut self.last_name, details.last_name.map(unless_empty));
        patch_optional(&mut self.email, details.email.map(unless_empty));
        patch_optional(
            &mut self.personal_email,
            details.personal_email.map(unless_empty),
        );
        patch_optional(&mut self.job_title, details.job_title.map(unless_empty));
        patch_optional(&mut self.department, details.department.map(unless_empty));
        patch_optional(&mut self.manager_id, details.manager_id);
        patch_optional(&mut self.start_date, details.start_date);
        self.began_early_on
            .take_if(|_| self.start_date != start_date);
        if self.manager_id != manager_id {
            self.handovers = Handovers::default();
        }
        self.custom_fields
            .merge(details.custom_fields)
            .map(|()| Change::Updated)
    }

    pub fn full_name(&self) -> String {
        self.last_name.as_ref().map_or_else(
            || self.first_name.clone(),
            |last| format!("{} {last}", self.first_name),
        )
    }

    /// How a message names them.
    pub fn label(&self) -> String {
        format!("{} ({})", self.full_name(), self.employee_number)
    }
}
