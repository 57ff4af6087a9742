//! An employee's details: what a `PATCH`, a plan or a file may change.

use std::ops::Deref;

use api_types::{
    employees::EmployeePatch,
    values::{patch, patch_optional},
};
use chrono::NaiveDate;
use unit_of_work::Result;

use super::events::Change;
use crate::employees::model::{Employee, EmployeeId};

impl Employee {
    pub fn edit(&mut self, changes: EmployeePatch, today: NaiveDate) -> Result<Change> {
        self.require_changeable()?;

        let before = self.clone();
        self.apply_patch(changes)?;
        if self.start_date != before.start_date {
            self.require_start_in_order()?;
        }
        self.postpone_if_moved(&before, today)?;
        Ok(Change::Updated)
    }

    /// Sets the fields, without the checks of [`edit`](Self::edit). It is for a caller that checks
    /// the dates once it has changed them all.
    pub fn apply_patch(&mut self, changes: EmployeePatch) -> Result<Change> {
        let EmployeePatch {
            first_name,
            last_name,
            email,
            personal_email,
            employee_number,
            job_title,
            department,
            manager_id,
            start_date,
            custom_fields,
        } = changes;

        patch_text(&mut self.first_name, first_name);
        patch_text(&mut self.employee_number, employee_number);
        patch_optional_text(&mut self.last_name, last_name);
        patch_optional_text(&mut self.email, email);
        patch_optional_text(&mut self.personal_email, personal_email);
        patch_optional_text(&mut self.job_title, job_title);
        patch_optional_text(&mut self.department, department);
        if let Some(manager_id) = manager_id {
            self.choose_manager(manager_id.map(EmployeeId::from_uuid));
        }
        if let Some(start_date) = start_date {
            self.set_start_date(start_date.map(Into::into));
        }
        self.custom_fields.merge(custom_fields)?;
        Ok(Change::Updated)
    }

    fn set_start_date(&mut self, start_date: Option<NaiveDate>) {
        if self.start_date != start_date {
            self.start_date = start_date;
            self.began_early_on = None;
        }
    }

    pub fn full_name(&self) -> String {
        match &self.last_name {
            Some(last_name) => format!("{} {last_name}", self.first_name),
            None => self.first_name.clone(),
        }
    }

    /// How a message names them.
    pub fn label(&self) -> String {
        format!("{} ({})", self.full_name(), self.employee_number)
    }
}

/// An empty text leaves the field alone. A text can be empty because a stored plan or a queued
/// hire is not validated again, and cleaning may leave nothing of it.
fn patch_text<T: Deref<Target = str> + Into<String>>(field: &mut String, text: Option<T>) {
    patch(field, unless_empty(text));
}

/// An empty text clears the field.
fn patch_optional_text<T: Deref<Target = str> + Into<String>>(
    field: &mut Option<String>,
    text: Option<Option<T>>,
) {
    patch_optional(field, text.map(unless_empty));
}

fn unless_empty<T: Deref<Target = str>>(text: Option<T>) -> Option<T> {
    text.filter(|text| !text.is_empty())
}
