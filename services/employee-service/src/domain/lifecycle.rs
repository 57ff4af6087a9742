//! How an employment begins, and what the calendar does to it.

use chrono::{DateTime, Days, NaiveDate, Utc};
use unit_of_work::{Error, Result};

use super::{
    Change, Details, Employee, EmployeeId,
    Status::{self, Active, Offboarding, OnLeave, Onboarding, Terminated},
};

/// For so long after their start, someone may turn out not to have come. Later, a new start would
/// erase days that they worked.
const POSTPONE_WITHIN: Days = Days::new(30);

pub(super) fn out_of_order(field: &'static str, message: String) -> Error {
    Error::Invalid {
        code: "dates_out_of_order",
        field,
        message,
    }
}

impl Employee {
    /// `details` must hold a first name and a number.
    pub fn enrol(id: EmployeeId, details: Details, today: NaiveDate) -> Result<(Self, Change)> {
        let mut employee = Self {
            id,
            employment: 1,
            ..Self::default()
        };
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
        self.set_status(if self.start_date > Some(today) {
            Onboarding
        } else {
            Active
        });
    }

    pub(super) fn set_status(&mut self, status: Status) {
        self.status = status;
        self.employed = matches!(status, Active | OnLeave | Offboarding);
        self.on_leave = status == OnLeave || (status == Offboarding && self.leave_to_resume);
    }

    pub fn first_day(&self) -> Option<NaiveDate> {
        self.began_early_on.or(self.start_date)
    }

    /// For a start date that a caller gave.
    pub fn require_start_in_order(&self) -> Result<()> {
        let refuse = |message| Err(out_of_order("startDate", message));
        match (
            self.previous_last_day,
            self.start_date,
            self.last_day.filter(|_| !self.never_started),
        ) {
            (Some(ended), Some(start), _) if start < ended => refuse(format!(
                "is before {ended}, when their previous employment ended; give that day or a later one"
            )),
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
        self.set_status(if self.last_day.is_some() {
            Offboarding
        } else {
            Active
        });
        Ok(Change::Activated)
    }

    /// For someone who was taken to have started, and has not come.
    pub fn postpone(&mut self, start_date: NaiveDate, today: NaiveDate) -> Result<Change> {
        self.require_postponable(today)?;
        if start_date <= today {
            return Err(Error::invalid(
                "startDate",
                "must be in the future; correct a past start date with a PATCH",
            ));
        }
        self.start_date = Some(start_date);
        self.await_start();
        self.require_start_in_order().map(|()| Change::Updated)
    }

    /// For an edit or a file. Moving the start of someone who is at work into the future postpones
    /// it.
    pub fn postpone_if_moved(&mut self, before: &Self, today: NaiveDate) -> Result<()> {
        if self.employed && self.start_date != before.start_date && self.start_date > Some(today) {
            before.require_postponable(today)?;
            self.await_start();
        }
        Ok(())
    }

    fn require_postponable(&self, today: NaiveDate) -> Result<()> {
        if !(self.status == Offboarding && self.fixed_term && !self.on_leave) {
            Error::require(self.status, &[Active, Onboarding], "postpone the start")?;
        }
        if self.status == Onboarding
            || self
                .first_day()
                .is_some_and(|start| today <= start + POSTPONE_WITHIN)
        {
            return Ok(());
        }
        let since = match self.first_day() {
            Some(start) => format!("they have worked here since {start}"),
            None => "they are at work, with no known start date".to_owned(),
        };
        let rule = "a start can be moved into the future for 30 days after it";
        let way = "for a break, start a leave, or terminate and rehire them";
        Err(Error::conflict(
            "started_too_long_ago",
            format!("{rule}, and {since}; {way}"),
        ))
    }

    fn await_start(&mut self) {
        self.began_early_on = None;
        self.kit_due = true;
        self.set_status(Onboarding);
    }

    /// With no start date, the new employment starts today.
    pub fn rehire(&mut self, start_date: Option<NaiveDate>, today: NaiveDate) -> Result<Change> {
        self.require_changeable()?;
        Error::require(self.status, &[Terminated], "rehire")?;
        let change = self.employ_again(start_date.unwrap_or(today), today);
        start_date
            .map_or(Ok(()), |_| self.require_start_in_order())
            .map(|()| change)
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
    pub fn turn_date_over(&mut self, now: DateTime<Utc>, today: NaiveDate) -> Result<Change> {
        match self.next_turn() {
            Some(day) if day <= today && self.status == Onboarding => self.activate(today),
            Some(day) if day <= today => Ok(self.leave_now(now)),
            _ => Ok(Change::Updated),
        }
    }
}
