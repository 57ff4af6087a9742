//! How an employment begins, and its leaves.

use chrono::NaiveDate;
use unit_of_work::{Error, Result};

use super::{
    Change, Details, Employee, EmployeeId,
    Status::{self, Active, Offboarding, OnLeave, Onboarding, Terminated},
};

pub(super) fn out_of_order(field: &'static str, message: String) -> Error {
    Error::Invalid { code: "dates_out_of_order", field, message }
}

impl Employee {
    /// `details` must hold a first name and a number.
    pub fn enrol(id: EmployeeId, details: Details, today: NaiveDate) -> Result<(Self, Change)> {
        let mut employee = Self { id, employment: 1, ..Self::default() };
        employee.take_details(details)?;
        employee.begin(today);
        // Someone who is already at work has their equipment.
        employee.kit_due = employee.status == Onboarding;
        Ok((employee, Change::Created))
    }

    /// For a record from an export, whose start date does not tell whether they have begun.
    pub fn enrol_as(&mut self, has_begun: bool, today: NaiveDate) {
        self.began_early_on = Some(today).filter(|_| has_begun && self.start_date > Some(today));
        self.set_status(if has_begun { Active } else { Onboarding });
        self.kit_due = !has_begun;
    }

    pub(super) fn begin(&mut self, today: NaiveDate) {
        self.set_status(if self.start_date > Some(today) { Onboarding } else { Active });
    }

    pub(super) fn set_status(&mut self, status: Status) {
        self.status = status;
        self.on_leave = status == OnLeave || (status == Offboarding && self.leave_to_resume);
    }

    pub fn first_day(&self) -> Option<NaiveDate> {
        self.began_early_on.or(self.start_date)
    }

    /// For a start date that a caller gave.
    pub fn require_start_in_order(&self) -> Result<()> {
        let refuse = |message| Err(out_of_order("startDate", message));
        match (self.previous_last_day, self.start_date, self.last_day.filter(|_| !self.never_started)) {
            (Some(ended), Some(start), _) if start < ended => {
                refuse(format!("is before {ended}, when their previous employment ended; give that day or a later one"))
            }
            (_, Some(start), Some(last)) if start > last => refuse(format!(
                "is after their last day, {last}; give that day or an earlier one, or move the last day first"
            )),
            (Some(ended), None, _) => refuse(format!(
                "is needed, since their previous employment ended on {ended}; give that day or a later one"
            )),
            (_, None, Some(_)) if self.status == Onboarding => {
                refuse("is needed for a fixed term; cancel the termination first".to_owned())
            }
            _ => Ok(()),
        }
    }

    /// Someone who comes early starts today.
    pub fn activate(&mut self, today: NaiveDate) -> Result<Change> {
        Error::require(self.status, &[Onboarding], "activate")?;
        self.start_date = self.start_date.map(|start| start.min(today));
        self.set_status(if self.last_day.is_some() { Offboarding } else { Active });
        Ok(Change::Activated)
    }

    /// For someone who was taken to have started, and has not come.
    pub fn postpone(&mut self, start_date: NaiveDate, today: NaiveDate) -> Result<Change> {
        if !(self.status == Offboarding && self.fixed_term && !self.on_leave) {
            Error::require(self.status, &[Active, Onboarding], "postpone the start")?;
        }
        if start_date <= today {
            return Err(Error::invalid("startDate", "must be in the future; correct a past start date with a PATCH"));
        }
        (self.start_date, self.began_early_on, self.kit_due) = (Some(start_date), None, true);
        self.set_status(Onboarding);
        self.require_start_in_order().map(|()| Change::Updated)
    }

    pub fn start_leave(&mut self) -> Result<Change> {
        self.set_leave(true, [Active, OnLeave], "start a leave").map(|()| Change::LeaveStarted)
    }

    pub fn end_leave(&mut self) -> Result<Change> {
        self.set_leave(false, [OnLeave, Active], "end a leave").map(|()| Change::LeaveEnded)
    }

    fn set_leave(&mut self, on_leave: bool, [from, to]: [Status; 2], action: &str) -> Result<()> {
        Error::require(self.status, &[from, Offboarding], action)?;
        if self.on_leave == on_leave {
            let state = if on_leave { "on leave already; end that one first" } else { "not on leave" };
            return Err(Error::conflict("illegal_transition", format!("cannot {action}: the employee is {state}")));
        }
        self.leave_to_resume = on_leave;
        self.set_status(if self.status == Offboarding { Offboarding } else { to });
        Ok(())
    }

    /// With no start date, the new employment starts today.
    pub fn rehire(&mut self, start_date: Option<NaiveDate>, today: NaiveDate) -> Result<Change> {
        self.require_not_erased()?;
        Error::require(self.status, &[Terminated], "rehire")?;
        let change = self.employ_again(start_date.unwrap_or(today), today);
        start_date.map_or(Ok(()), |_| self.require_start_in_order()).map(|()| change)
    }

    pub(super) fn employ_again(&mut self, start_date: NaiveDate, today: NaiveDate) -> Change {
        if !self.never_started {
            self.previous_last_day = self.last_day;
        }
        self.employment += 1;
        self.forget_termination();
        (self.start_date, self.began_early_on) = (Some(start_date), None);
        (self.leave_to_resume, self.kit_due) = (false, true);
        self.begin(today);
        Change::Rehired
    }

    /// The day on which [`turn_date_over`](Self::turn_date_over) next has something to do.
    pub fn next_turn(&self) -> Option<NaiveDate> {
        match self.status {
            Onboarding => self.start_date,
            Offboarding => self.last_day?.succ_opt(),
            _ => None,
        }
    }

    /// Starts an employment on its start date, and ends one after its last day.
    pub fn turn_date_over(&mut self, today: NaiveDate) -> Result<Change> {
        match self.next_turn() {
            Some(day) if day <= today && self.status == Onboarding => self.activate(today),
            Some(day) if day <= today => {
                // Nothing is decided now, so a hire made since the scheduling still counts when it arrives.
                self.set_status(Terminated);
                Ok(Change::Terminated)
            }
            _ => Ok(Change::Updated),
        }
    }
}
