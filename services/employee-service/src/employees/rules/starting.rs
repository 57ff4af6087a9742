//! How an employment begins, and what the calendar does to it.

use api_types::employees::EmployeePatch;
use chrono::{DateTime, Days, NaiveDate, Utc};
use unit_of_work::{Error, Result};

use super::{errors::dates_out_of_order, events::Change};
use crate::employees::model::{
    Employee, EmployeeId,
    Status::{self, Active, Offboarding, OnLeave, Onboarding, Terminated},
};

/// For this long after their start, someone may turn out not to have come. Later, a new start
/// would erase days that they worked.
const POSTPONE_WITHIN: Days = Days::new(30);

impl Employee {
    /// Makes a new employee. `details` must hold a first name and a number.
    pub fn enrol(
        id: EmployeeId,
        details: EmployeePatch,
        today: NaiveDate,
    ) -> Result<(Self, Change)> {
        let mut employee = Self {
            id,
            employment: 1,
            ..Self::default()
        };
        employee.apply_patch(details)?;
        employee.begin_employment(today);

        // Someone who is already at work has their equipment.
        employee.kit_due = employee.status == Onboarding;
        Ok((employee, Change::Created))
    }

    /// For a new record of someone who is at work, whatever their start date says.
    pub fn mark_as_started(&mut self, today: NaiveDate) {
        let is_early = self.start_date > Some(today);
        self.began_early_on = is_early.then_some(today);
        self.kit_due = false;
        self.set_status(Active);
    }

    /// Makes them Onboarding, whatever their start date says.
    pub fn await_start(&mut self) {
        self.began_early_on = None;
        self.kit_due = true;
        self.set_status(Onboarding);
    }

    fn begin_employment(&mut self, today: NaiveDate) {
        if self.start_date > Some(today) {
            self.set_status(Onboarding);
        } else {
            self.set_status(Active);
        }
    }

    /// Sets the status, and the two flags that follow from it.
    pub(crate) fn set_status(&mut self, status: Status) {
        self.status = status;
        self.employed = matches!(status, Active | OnLeave | Offboarding);
        self.on_leave = status == OnLeave || (status == Offboarding && self.leave_to_resume);
    }

    pub fn first_day(&self) -> Option<NaiveDate> {
        self.began_early_on.or(self.start_date)
    }

    /// Checks a start date that a caller gave against the ends of this employment and the one
    /// before it.
    pub fn require_start_in_order(&self) -> Result<()> {
        let refuse = |message| Err(dates_out_of_order("startDate", message));
        let last_day = self.last_day_worked();

        let Some(start) = self.start_date else {
            if let Some(ended) = self.previous_last_day {
                return refuse(format!(
                    "is needed, since their previous employment ended on {ended}; \
                     give that day or a later one"
                ));
            }
            if last_day.is_some() && self.status == Onboarding {
                let message = "is needed for a fixed term; cancel the termination first";
                return refuse(message.to_owned());
            }
            return Ok(());
        };

        if let Some(ended) = self.previous_last_day
            && start < ended
        {
            return refuse(format!(
                "is before {ended}, when their previous employment ended; \
                 give that day or a later one"
            ));
        }
        if let Some(last) = last_day
            && start > last
        {
            return refuse(format!(
                "is after their last day, {last}; \
                 give that day or an earlier one, or move the last day first"
            ));
        }
        Ok(())
    }

    /// Starts the employment. Someone who comes early starts today.
    pub fn activate(&mut self, today: NaiveDate) -> Result<Change> {
        Error::require(self.status, &[Onboarding], "activate")?;

        self.start_date = self.start_date.map(|start| start.min(today));
        if self.last_day.is_some() {
            self.set_status(Offboarding);
        } else {
            self.set_status(Active);
        }
        Ok(Change::Activated)
    }

    /// For someone who was taken to have started, and has not come.
    pub fn postpone(&mut self, start_date: NaiveDate, today: NaiveDate) -> Result<Change> {
        self.require_postponable(today)?;
        if start_date <= today {
            let message = "must be in the future; correct a past start date with a PATCH";
            return Err(Error::invalid("startDate", message));
        }

        self.start_date = Some(start_date);
        self.await_start();
        self.require_start_in_order()?;
        Ok(Change::Updated)
    }

    /// An edit or a file that moves the start of someone who is at work into the future postpones
    /// that start.
    pub fn postpone_if_moved(&mut self, before: &Self, today: NaiveDate) -> Result<()> {
        if self.employed && self.start_date != before.start_date && self.start_date > Some(today) {
            before.require_postponable(today)?;
            self.await_start();
        }
        Ok(())
    }

    fn require_postponable(&self, today: NaiveDate) -> Result<()> {
        // A fixed term makes someone Offboarding from their first day.
        let works_a_fixed_term = self.status == Offboarding && self.fixed_term && !self.on_leave;
        if !works_a_fixed_term {
            Error::require(self.status, &[Active, Onboarding], "postpone the start")?;
        }
        if self.status == Onboarding {
            return Ok(());
        }

        let since = match self.first_day() {
            Some(start) if today <= start + POSTPONE_WITHIN => return Ok(()),
            Some(start) => format!("they have worked here since {start}"),
            None => "they are at work, with no known start date".to_owned(),
        };
        let message = format!(
            "a start can be moved into the future for 30 days after it, and {since}; \
             for a break, start a leave, or terminate and rehire them"
        );
        Err(Error::conflict("started_too_long_ago", message))
    }

    /// With no start date, the new employment starts today.
    pub fn rehire(&mut self, start_date: Option<NaiveDate>, today: NaiveDate) -> Result<Change> {
        self.require_changeable()?;
        Error::require(self.status, &[Terminated], "rehire")?;

        let change = self.employ_again(start_date.unwrap_or(today), today);
        if start_date.is_some() {
            self.require_start_in_order()?;
        }
        Ok(change)
    }

    /// Begins a leaver's next employment, without the checks of [`rehire`](Self::rehire).
    pub(crate) fn employ_again(&mut self, start_date: NaiveDate, today: NaiveDate) -> Change {
        if !self.never_started {
            self.previous_last_day = self.last_day;
        }
        self.employment += 1;
        self.forget_termination();
        self.start_date = Some(start_date);
        self.began_early_on = None;
        self.leave_to_resume = false;
        self.kit_due = true;
        self.begin_employment(today);
        Change::Rehired
    }

    /// The day on which [`apply_due_transition`](Self::apply_due_transition) next has something to
    /// do.
    pub fn next_transition_day(&self) -> Option<NaiveDate> {
        match self.status {
            Onboarding => self.start_date,
            Offboarding => self.last_day?.succ_opt(),
            _ => None,
        }
    }

    /// Starts an employment on its start date, and ends one after its last day.
    pub fn apply_due_transition(&mut self, now: DateTime<Utc>, today: NaiveDate) -> Result<Change> {
        let is_due = self.next_transition_day().is_some_and(|day| day <= today);
        if !is_due {
            Ok(Change::Updated)
        } else if self.status == Onboarding {
            self.activate(today)
        } else {
            Ok(self.end_employment(now))
        }
    }
}
