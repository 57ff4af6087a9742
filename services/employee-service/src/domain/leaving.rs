//! How an employment ends, how that is taken back, and when a leaver is cleared.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::FromQueryResult;
use unit_of_work::{Error, Result};

use super::{
    Change, Employee, EmployeeId,
    Status::{Active, Offboarding, OnLeave, Onboarding, Terminated},
    lifecycle::out_of_order,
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

/// The place of an `EquipmentRecovered` or an `EquipmentOutstanding` among the others about the
/// same person.
#[derive(Clone, Copy, FromQueryResult)]
pub struct ClearanceNews {
    pub version: i64,
    pub occurred_at_utc: DateTime<Utc>,
}

impl ClearanceNews {
    /// A rewind issues versions again, and replicas' clocks differ, so both must say so.
    pub fn overtakes(self, other: Self) -> bool {
        self.version > other.version && self.occurred_at_utc >= other.occurred_at_utc
    }
}

impl Employee {
    pub fn terminate(&mut self, termination: Termination, today: NaiveDate) -> Result<Change> {
        if self.status == Terminated {
            self.require_not_voided()?;
            let message = "cannot terminate: the status is Terminated; to correct the last day, reinstate them first";
            return Err(Error::conflict("illegal_transition", message));
        }
        let ends_a_term = match self.status {
            Onboarding => termination.last_day >= self.start_date.or(Some(today)),
            _ => self.fixed_term && termination.last_day >= self.start_date.max(Some(today)),
        };
        let termination = Termination {
            fixed_term: termination.fixed_term || (ends_a_term && !termination.never_started),
            ..termination
        };
        if termination.fixed_term {
            self.require_term(&termination)?;
        }
        let never_started =
            termination.never_started || (self.status == Onboarding && !termination.fixed_term);
        if !never_started {
            termination
                .last_day
                .map_or(Ok(()), |last_day| self.require_begun_by(last_day))?;
        }
        // Keeping or extending a notice is no new decision, so a return that HR has confirmed still
        // holds.
        let only_extends =
            self.is_leaving() && !never_started && termination.last_day >= self.last_day;
        if !only_extends {
            self.termination_decided_at_utc = Some(termination.decided_at);
        }
        self.leave_to_resume = self.on_leave;
        self.successor_id = termination.successor_id.or(self.successor_id);
        if termination.last_day >= Some(today) && !never_started {
            (self.last_day, self.fixed_term) = (
                termination.last_day,
                self.fixed_term || termination.fixed_term,
            );
            self.set_status(if self.status == Onboarding {
                Onboarding
            } else {
                Offboarding
            });
            return Ok(Change::TerminationScheduled);
        }
        (self.never_started, self.fixed_term) = (never_started, termination.fixed_term);
        self.last_day = Some(
            termination
                .last_day
                .map_or(today, |last_day| last_day.min(today)),
        );
        Ok(self.leave_now(termination.decided_at))
    }

    pub(super) fn leave_now(&mut self, now: DateTime<Utc>) -> Change {
        self.set_status(Terminated);
        self.terminated_at_utc = Some(now);
        Change::Terminated
    }

    fn require_term(&self, termination: &Termination) -> Result<()> {
        match termination {
            Termination {
                never_started: true,
                ..
            } => Err(Error::invalid(
                "fixedTerm",
                "is for someone who starts; give either this or neverStarted",
            )),
            Termination { last_day: None, .. } => {
                Err(Error::invalid("lastDay", "is required for a fixed term"))
            }
            _ if self.status == Onboarding && self.start_date.is_none() => {
                let way = "give the employee one first, or terminate them with neverStarted";
                Err(Error::invalid(
                    "fixedTerm",
                    format!("needs a start date; {way}"),
                ))
            }
            _ => Ok(()),
        }
    }

    fn require_begun_by(&self, last_day: NaiveDate) -> Result<()> {
        let Some(start) = self.first_day().filter(|start| *start > last_day) else {
            return Ok(());
        };
        let way = "give that day or a later one, correct the start date, or terminate them with neverStarted";
        Err(out_of_order(
            "lastDay",
            format!("is before their start date, {start}; {way}"),
        ))
    }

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
            self.resume();
        }
        self.forget_termination();
        Ok(Change::TerminationCancelled)
    }

    /// The same employment goes on.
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
            self.resume();
        }
        self.forget_termination();
        self.reinstatements += 1;
        Ok(Change::TerminationCancelled)
    }

    fn resume(&mut self) {
        self.set_status(if self.leave_to_resume {
            OnLeave
        } else {
            Active
        });
    }

    pub(super) fn forget_termination(&mut self) {
        (self.last_day, self.successor_id) = (None, None);
        self.terminated_at_utc = None;
        (self.never_started, self.fixed_term, self.equipment_cleared) = (false, false, false);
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

    /// The day from which a leaver's reports are someone else's.
    pub fn gone_from(&self, today: NaiveDate) -> NaiveDate {
        let day_after = self
            .last_day
            .filter(|_| !self.never_started)
            .and_then(|last_day| last_day.succ_opt());
        day_after.map_or(today, |day| day.min(today))
    }

    /// News about an earlier leaving says nothing about this one.
    pub fn has_left(&self, employment: i32, reinstatements: i32) -> bool {
        self.status == Terminated
            && self.employment == employment
            && self.reinstatements == reinstatements
    }

    pub fn clear(&mut self) -> Change {
        self.equipment_cleared = true;
        Change::Cleared
    }

    pub fn withdraw_clearance(&mut self) -> Change {
        self.equipment_cleared = false;
        Change::Updated
    }
}
