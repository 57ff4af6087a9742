//! From onboarding to termination, and back.

use chrono::{DateTime, NaiveDate, Utc};
use garde::Validate;
use serde::Deserialize;
use unit_of_work::{
    Error, Result,
    values::{Day, Email, Name, patch, patch_optional, present},
};
use utoipa::ToSchema;

use super::{
    Change, Employee, EmployeeId,
    Status::{Active, Offboarding, OnLeave, Onboarding, Terminated},
};

/// The fields to change. `null` clears one.
#[derive(Clone, Default, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(as = EmployeePatch, example = json!({"jobTitle": "Staff Engineer"}))]
pub struct Details {
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub first_name: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    pub last_name: Option<Option<Name>>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    pub email: Option<Option<Email>>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    pub personal_email: Option<Option<Email>>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub employee_number: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    pub job_title: Option<Option<Name>>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    pub department: Option<Option<Name>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Uuid>)]
    pub manager_id: Option<Option<EmployeeId>>,
    #[serde(default, deserialize_with = "present")]
    pub start_date: Option<Option<Day>>,
}

pub struct Termination {
    pub last_day: Option<NaiveDate>,
    pub never_started: bool,
    pub decided_at: DateTime<Utc>,
}

impl Employee {
    /// `details` must hold a first name and a number.
    pub fn enrol(id: EmployeeId, details: Details, today: NaiveDate) -> (Self, Change) {
        let mut employee = Self { id, employment: 1, ..Self::default() };
        employee.edit(details);
        employee.begin(today);
        // Someone who is already at work has their equipment.
        employee.kit_due = employee.status == Onboarding;
        (employee, Change::Created)
    }

    fn begin(&mut self, today: NaiveDate) {
        self.status = if self.start_date > Some(today) { Onboarding } else { Active };
    }

    pub fn edit(&mut self, details: Details) -> Change {
        patch(&mut self.first_name, details.first_name);
        patch(&mut self.employee_number, details.employee_number);
        patch_optional(&mut self.last_name, details.last_name);
        patch_optional(&mut self.email, details.email);
        patch_optional(&mut self.personal_email, details.personal_email);
        patch_optional(&mut self.job_title, details.job_title);
        patch_optional(&mut self.department, details.department);
        patch_optional(&mut self.manager_id, details.manager_id);
        patch_optional(&mut self.start_date, details.start_date);
        Change::Updated
    }

    pub fn report_to(&mut self, manager_id: Option<EmployeeId>) -> Change {
        self.manager_id = manager_id;
        Change::Updated
    }

    pub fn activate(&mut self) -> Result<Change> {
        Error::require(self.status, &[Onboarding], "activate")?;
        self.status = Active;
        Ok(Change::Activated)
    }

    pub fn start_leave(&mut self) -> Result<Change> {
        Error::require(self.status, &[Active], "start a leave")?;
        self.status = OnLeave;
        Ok(Change::LeaveStarted)
    }

    pub fn end_leave(&mut self) -> Result<Change> {
        Error::require(self.status, &[OnLeave], "end a leave")?;
        self.status = Active;
        Ok(Change::LeaveEnded)
    }

    pub fn terminate(&mut self, termination: Termination, today: NaiveDate) -> Result<Change> {
        Error::require(self.status, &[Onboarding, Active, OnLeave, Offboarding], "terminate")?;
        let never_started = termination.never_started || self.status == Onboarding;
        self.termination_decided_at_utc = Some(termination.decided_at);
        if termination.last_day >= Some(today) && !never_started {
            Error::require(self.status, &[Active, OnLeave], "schedule a termination")?;
            self.leave_to_resume = self.status == OnLeave;
            (self.status, self.last_day) = (Offboarding, termination.last_day);
            return Ok(Change::TerminationScheduled);
        }
        (self.status, self.never_started) = (Terminated, never_started);
        self.last_day = Some(termination.last_day.map_or(today, |last_day| last_day.min(today)));
        Ok(Change::Terminated)
    }

    pub fn cancel_termination(&mut self) -> Result<Change> {
        Error::require(self.status, &[Offboarding], "cancel a termination")?;
        self.status = if self.leave_to_resume { OnLeave } else { Active };
        self.last_day = None;
        Ok(Change::TerminationCancelled)
    }

    /// For a leaver whose last day was recorded wrongly.
    pub fn correct_last_day(&mut self, last_day: NaiveDate, today: NaiveDate) -> Result<Change> {
        if last_day > today {
            return Err(Error::invalid("lastDay", "is in the future, but the employee has left; rehire them first"));
        }
        self.last_day = Some(last_day);
        Ok(Change::Updated)
    }

    pub fn rehire(&mut self, start_date: NaiveDate, today: NaiveDate) -> Result<Change> {
        Error::require(self.status, &[Terminated], "rehire")?;
        self.employment += 1;
        (self.start_date, self.last_day) = (Some(start_date), None);
        (self.never_started, self.equipment_cleared, self.kit_due) = (false, false, true);
        self.begin(today);
        Ok(Change::Rehired)
    }

    /// Starts an employment on its start date, and ends one after its last day.
    pub fn turn_date_over(&mut self, today: NaiveDate) -> Result<Change> {
        match self.status {
            Onboarding if self.start_date.is_some_and(|start| start <= today) => self.activate(),
            Offboarding if self.last_day < Some(today) => {
                // Nothing is decided now, so a hire made since the scheduling still counts when it arrives.
                self.status = Terminated;
                Ok(Change::Terminated)
            }
            _ => Ok(Change::Updated),
        }
    }

    pub fn withdraw_clearance(&mut self) -> Change {
        self.equipment_cleared = false;
        Change::Updated
    }

    /// News about an earlier employment says nothing about this one.
    pub fn clear(&mut self, employment: i32) -> Change {
        self.equipment_cleared |= self.status == Terminated && self.employment == employment;
        Change::Cleared
    }
}
