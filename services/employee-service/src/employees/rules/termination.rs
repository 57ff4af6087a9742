//! How an employment ends, and how that is taken back.
//!
//! A termination whose last day is today or later is only scheduled, and can be cancelled. Any
//! other takes effect at once, and only a reinstatement undoes it. A joiner who is terminated has
//! never started, unless their last day is on or after their start: that is a fixed term.

use chrono::{DateTime, NaiveDate, Utc};
use unit_of_work::{Error, Result};

use super::{errors::dates_out_of_order, events::Change};
use crate::employees::model::{
    Employee, EmployeeId,
    Status::{Active, Offboarding, OnLeave, Onboarding, Terminated},
};

#[derive(Default)]
pub struct Termination {
    pub last_day: Option<NaiveDate>,
    pub never_started: bool,

    /// Whether the last day is the end of a fixed term. For a joiner, a last day on or after their
    /// start always is.
    pub fixed_term: bool,

    pub successor_id: Option<EmployeeId>,
    pub decided_at: DateTime<Utc>,
}

impl Employee {
    pub fn terminate(&mut self, termination: Termination, today: NaiveDate) -> Result<Change> {
        if self.status == Terminated {
            self.require_not_voided()?;
            let message = "cannot terminate: the status is Terminated; \
                           to correct the last day, reinstate them first";
            return Err(Error::conflict("illegal_transition", message));
        }

        let last_day = termination.last_day;
        let fixed_term = termination.fixed_term
            || (self.implies_fixed_term(last_day, today) && !termination.never_started);
        if fixed_term {
            self.require_valid_term(&termination)?;
        }

        let never_started = termination.never_started || (self.status == Onboarding && !fixed_term);
        if !never_started && let Some(last_day) = last_day {
            self.require_begun_by(last_day)?;
        }

        // Keeping or extending a notice is no new decision, so a return that HR has confirmed still
        // holds.
        let only_extends = self.is_leaving() && !never_started && last_day >= self.last_day;
        if !only_extends {
            self.termination_decided_at_utc = Some(termination.decided_at);
        }
        self.leave_to_resume = self.on_leave;
        self.successor_id = termination.successor_id.or(self.successor_id);

        if last_day >= Some(today) && !never_started {
            self.last_day = last_day;
            self.fixed_term |= fixed_term;
            self.set_status(match self.status {
                Onboarding => Onboarding,
                _ => Offboarding,
            });
            return Ok(Change::TerminationScheduled);
        }

        self.never_started = never_started;
        self.fixed_term = fixed_term;
        self.last_day = Some(last_day.unwrap_or(today).min(today));
        Ok(self.end_employment(termination.decided_at))
    }

    /// Whether this last day gives a joiner a fixed term, or moves the end of one that runs.
    fn implies_fixed_term(&self, last_day: Option<NaiveDate>, today: NaiveDate) -> bool {
        match self.status {
            Onboarding => last_day >= self.start_date.or(Some(today)),
            _ => self.fixed_term && last_day >= self.start_date.max(Some(today)),
        }
    }

    fn require_valid_term(&self, termination: &Termination) -> Result<()> {
        if termination.never_started {
            let message = "is for someone who starts; give either this or neverStarted";
            return Err(Error::invalid("fixedTerm", message));
        }
        if termination.last_day.is_none() {
            return Err(Error::required("lastDay", "is required for a fixed term"));
        }
        if self.status == Onboarding && self.start_date.is_none() {
            let message = "needs a start date; \
                           give the employee one first, or terminate them with neverStarted";
            return Err(Error::invalid("fixedTerm", message));
        }
        Ok(())
    }

    fn require_begun_by(&self, last_day: NaiveDate) -> Result<()> {
        if let Some(start) = self.first_day()
            && start > last_day
        {
            let message = format!(
                "is before their start date, {start}; give that day or a later one, \
                 correct the start date, or terminate them with neverStarted"
            );
            return Err(dates_out_of_order("lastDay", message));
        }
        Ok(())
    }

    pub(super) fn end_employment(&mut self, now: DateTime<Utc>) -> Change {
        self.set_status(Terminated);
        self.terminated_at_utc = Some(now);
        Change::Terminated
    }

    /// Whether a termination is scheduled.
    pub fn is_leaving(&self) -> bool {
        self.status != Terminated && self.last_day.is_some()
    }

    pub fn cancel_termination(&mut self) -> Result<Change> {
        if self.status == Terminated {
            let message =
                "cannot cancel a termination that has taken effect; reinstate the employee instead";
            return Err(Error::conflict("illegal_transition", message));
        }
        if !self.is_leaving() {
            Error::require(self.status, &[Offboarding], "cancel a termination")?;
        }

        if self.status == Offboarding {
            self.resume_employment();
        }
        self.forget_termination();
        Ok(Change::TerminationCancelled)
    }

    /// Undoes a termination that has taken effect. The same employment goes on.
    pub fn reinstate(&mut self, today: NaiveDate) -> Result<Change> {
        self.require_changeable()?;
        if self.is_leaving() {
            let message =
                "cannot reinstate someone who has not left yet; cancel the termination instead";
            return Err(Error::conflict("illegal_transition", message));
        }
        Error::require(self.status, &[Terminated], "reinstate")?;

        if self.never_started && self.first_day() > Some(today) {
            self.set_status(Onboarding);
        } else {
            self.resume_employment();
        }
        self.forget_termination();
        self.reinstatements += 1;
        Ok(Change::TerminationCancelled)
    }

    fn resume_employment(&mut self) {
        if self.leave_to_resume {
            self.set_status(OnLeave);
        } else {
            self.set_status(Active);
        }
    }

    pub(super) fn forget_termination(&mut self) {
        self.last_day = None;
        self.successor_id = None;
        self.terminated_at_utc = None;
        self.never_started = false;
        self.fixed_term = false;
        self.equipment_cleared = false;
    }

    /// For a leaver whose last day was recorded wrongly.
    pub fn correct_last_day(&mut self, last_day: NaiveDate, today: NaiveDate) -> Result<Change> {
        if last_day > today {
            let message =
                "is in the future, but the employee has left; reinstate or rehire them first";
            return Err(Error::invalid("lastDay", message));
        }
        if self.last_day != Some(last_day) && !self.never_started {
            self.require_begun_by(last_day)?;
        }

        self.last_day = Some(last_day);
        Ok(Change::Updated)
    }

    /// Their last day, unless they never started.
    pub(super) fn last_day_worked(&self) -> Option<NaiveDate> {
        if self.never_started {
            None
        } else {
            self.last_day
        }
    }

    /// The first day on which a leaver was gone, or today if that is earlier.
    pub fn gone_from(&self, today: NaiveDate) -> NaiveDate {
        let day_after = self.last_day_worked().and_then(|day| day.succ_opt());
        day_after.unwrap_or(today).min(today)
    }
}
