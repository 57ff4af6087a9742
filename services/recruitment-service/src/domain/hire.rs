//! A hire and its seat: taken, given back, and followed through the employment that it led to.

use chrono::{DateTime, NaiveDate, Utc};
use contracts::{
    ERASED,
    employee::{EmployeeState, EmployeeStatus},
    recruitment::CandidateHired,
};
use sea_orm::FromQueryResult;
use unit_of_work::{Error, Result, Tracked};

use super::{Application, Candidate, EmployeeId, HireTerms, Opening, Status, application::Change};

#[derive(Default)]
pub struct Hiring {
    pub work_email: Option<String>,
    pub employee_id: Option<EmployeeId>,
    pub terms: HireTerms,
    pub hired_at: DateTime<Utc>,
}

/// Stands in for the number of an employment in the news that the employee was voided.
const VOIDED: i32 = 0;

/// The newest state that was heard of one employment.
#[derive(Clone, Copy, FromQueryResult)]
pub struct Employment {
    pub employment: i32,
    pub version: i64,
    pub start_date: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    pub has_ended: bool,
    pub never_started: bool,
}

impl Employment {
    pub fn of(state: &EmployeeState, version: i64) -> Self {
        let &EmployeeState {
            employment,
            start_date,
            last_day,
            never_started,
            status,
            ..
        } = state;
        Self {
            employment: if state.is_voided() {
                VOIDED
            } else {
                employment
            },
            version,
            start_date,
            last_day,
            has_ended: status == EmployeeStatus::Terminated,
            never_started,
        }
    }

    /// The news that the employee was voided, unless a later state has brought them back.
    fn voiding(heard: &[Self]) -> Option<&Self> {
        heard
            .iter()
            .max_by_key(|heard| heard.version)
            .filter(|newest| newest.employment == VOIDED)
    }

    /// After a rewind the newest state may be of an earlier employment.
    fn present(heard: &[Self]) -> i32 {
        heard
            .iter()
            .max_by_key(|heard| heard.version)
            .map_or(0, |newest| newest.employment)
    }
}

impl Application {
    pub fn hire(
        &mut self,
        candidate: Candidate,
        opening: &Opening,
        hiring: Hiring,
    ) -> Result<Change> {
        if hiring.terms.new_employee && hiring.employee_id.is_some() {
            return Err(Error::invalid(
                "newEmployee",
                "contradicts employeeId; give one of them",
            ));
        }
        self.advance(&[Status::OfferAccepted], Status::Hired, "hire")?;
        self.hire = Some(HireTerms {
            start_date: hiring.terms.start_date.or(self.start_date()),
            ..hiring.terms
        });
        self.hired_at_utc = Some(hiring.hired_at);
        self.hired(candidate, opening, hiring.work_email, hiring.employee_id)
    }

    fn start_date(&self) -> Option<NaiveDate> {
        self.hire
            .as_ref()
            .and_then(|terms| terms.start_date)
            .or(self.offer.as_ref().map(|offer| offer.start_date))
    }

    /// An employee who is linked already came from a hire that a rewind made this service forget.
    pub fn hired(
        &self,
        candidate: Candidate,
        opening: &Opening,
        work_email: Option<String>,
        employee_id: Option<EmployeeId>,
    ) -> Result<Change> {
        let terms = self.hire.clone().unwrap_or_default();
        Ok(Change::Hired(Box::new(CandidateHired {
            application_id: self.id.uuid(),
            opening_id: opening.id.uuid(),
            candidate_id: candidate.id.uuid(),
            first_name: candidate.first_name,
            last_name: candidate.last_name,
            email: candidate.email,
            work_email,
            employee_id: self.employee_id.or(employee_id).map(EmployeeId::uuid),
            job_title: if self.erased {
                ERASED.to_owned()
            } else {
                opening.title.clone()
            },
            department: opening.department.clone().filter(|_| !self.erased),
            start_date: self
                .start_date()
                .ok_or_else(|| Error::Internal("an accepted application has no offer".into()))?,
            manager_id: terms.manager_id.map(EmployeeId::uuid),
            new_employee: terms.new_employee,
            defer_move: terms.defer_move,
            applied_at_utc: Some(self.created_at_utc),
            hired_at_utc: self.hired_at_utc,
            erased: self.erased,
        })))
    }

    pub fn holds_seat(&self) -> bool {
        self.status == Status::Hired && !self.is_seat_freed
    }

    pub fn rescind(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        reason: Option<String>,
    ) -> Result<()> {
        Self::end_hire(application, opening, |application| {
            application.require_room_for(reason.as_deref())?;
            application.reason = reason;
            Ok(())
        })
    }

    fn end_hire(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        say_why: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let held_seat = application.holds_seat();
        application.apply(|application| {
            application.advance(&[Status::Hired], Status::Withdrawn, "rescind")?;
            application.hire.get_or_insert_default();
            application.awaits_hr = false;
            say_why(application).map(|()| Change::Rescinded { at: None })
        })?;
        if held_seat {
            opening.apply(|opening| Ok(opening.reopen_seat()))?;
        }
        Ok(())
    }

    /// HR's news may come late, when the hire has been rescinded or made a second time.
    fn has_hire_of(&self, hired_at: DateTime<Utc>) -> bool {
        self.status == Status::Hired && self.hired_at_utc == Some(hired_at)
    }

    pub fn hold_for_hr(&mut self, hired_at: DateTime<Utc>) -> Change {
        self.awaits_hr |=
            self.has_hire_of(hired_at) && self.employee_id.is_none() && !self.never_started;
        Change::HeldForHr
    }

    pub fn decline_for_hr(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        hired_at: DateTime<Utc>,
    ) -> Result<()> {
        if !application.has_hire_of(hired_at) {
            return Ok(());
        }
        Self::end_hire(application, opening, |application| {
            application.declined_by_hr = true;
            Ok(())
        })?;
        application.note(Some("HR declined the hire."));
        Ok(())
    }

    /// Whether it has a hire that was answered or rescinded.
    pub fn has_outcome(&self) -> bool {
        match self.status {
            // One with no employee is still on its way, and its own event says more than is stored
            // here.
            Status::Hired => self.employee_id.is_some() || self.awaits_hr,
            Status::Withdrawn => self.hire.is_some(),
            _ => false,
        }
    }

    /// The change that announces the hire again. `asked` is its first event, where that is at hand.
    pub fn hired_again(
        &self,
        candidate: Candidate,
        opening: &Opening,
        asked: Option<CandidateHired>,
    ) -> Result<Change> {
        // An event of the first two releases does not say when, and their applications were hired
        // only once.
        let is_this_hire =
            |asked: &CandidateHired| asked.hired_at_utc.is_none_or(|at| self.has_hire_of(at));
        let (work_email, named) = asked
            .filter(is_this_hire)
            .map(|asked| (asked.work_email, asked.employee_id))
            .unzip();
        self.hired(
            candidate,
            opening,
            work_email.flatten(),
            named.flatten().map(EmployeeId::from_uuid),
        )
    }

    /// The change that announces a rescind again, with the time at which it was decided.
    pub fn rescinded_again(at: Option<DateTime<Utc>>) -> Change {
        Change::Rescinded { at }
    }

    /// For a state of the employee that names this application, or is linked to it. States come in
    /// any order, and `heard` has this one already.
    pub fn follow(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        state: &EmployeeState,
        heard: &[Employment],
    ) -> Result<()> {
        let Some(voiding) = Employment::voiding(heard) else {
            if !state.is_voided() {
                application.apply(|application| Ok(application.link_employee(state)))?;
            }
            let never_started = application
                .employment(heard)
                .is_some_and(|own| own.never_started);
            return Self::follow_seat(application, opening, never_started);
        };
        if application.apply(|application| Ok(application.unlink_employee()))? {
            application.note(Some("The employee was voided."));
        }
        // Someone whom HR voided will not come. Someone whom a rewind took may yet be back.
        if voiding.never_started {
            Self::follow_seat(application, opening, true)
        } else {
            Ok(())
        }
    }

    fn link_employee(&mut self, state: &EmployeeState) -> Change {
        let is_named = state.application_id == Some(self.id.uuid());
        let heard = match (self.employee_id, self.first_employment) {
            // It was stored with its link, but without the employment.
            (Some(_), None) if !(is_named && state.start_date == self.start_date()) => {
                Some((state.employment - 1).max(1))
            }
            _ => is_named.then_some(state.employment),
        };
        self.first_employment = self.first_employment.into_iter().chain(heard).min();
        self.employee_id = Some(EmployeeId::from_uuid(state.employee_id));
        self.awaits_hr = false;
        Change::EmployeeLinked
    }

    fn unlink_employee(&mut self) -> Change {
        self.awaits_hr = false;
        (self.employee_id, self.first_employment) = (None, None);
        Change::EmployeeLinked
    }

    /// The first one, unless they left before the move's day, and were rehired for it.
    fn employment<'a>(&self, heard: &'a [Employment]) -> Option<&'a Employment> {
        let first = self.first_employment?;
        let start_date = self.start_date();
        let numbered = |number: i32| heard.iter().find(|heard| heard.employment == number);
        let moved_on = |own: &Employment, next: &Employment| match own.never_started {
            true => own.start_date != start_date && next.start_date == start_date,
            false => own.has_ended && own.last_day < start_date,
        };
        let next = |own: &&Employment| {
            let next = numbered(own.employment + 1)
                .filter(|next| next.employment <= Employment::present(heard));
            next.filter(|next| moved_on(own, next))
        };
        std::iter::successors(numbered(first), next).last()
    }

    /// For an application that holds a seat which its candidate is about to take a second time.
    pub fn require_to_have_left(&self, heard: &[Employment]) -> Result<()> {
        let own = self.employment(heard);
        let number = own.map(|own| own.employment).or(self.first_employment);
        if own.is_some_and(|own| own.has_ended)
            || number.is_some_and(|number| number < Employment::present(heard))
        {
            return Ok(());
        }
        let way = "rescind that hire, or hire them again once they have left";
        let message = format!(
            "the candidate holds a seat of this opening by application {}; {way}",
            self.id.uuid()
        );
        Err(Error::conflict("seat_already_held", message))
    }

    /// Someone who never came gives their seat back. If they come after all, they take it again
    /// while it is free.
    fn follow_seat(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        never_started: bool,
    ) -> Result<()> {
        if application.status != Status::Hired || application.never_started == never_started {
            return Ok(());
        }
        let held_seat = application.holds_seat();
        let holds_seat = !never_started && opening.hired < opening.headcount;
        application.apply(|application| {
            (application.never_started, application.is_seat_freed) = (never_started, !holds_seat);
            Ok(if never_started {
                Change::NeverStarted
            } else {
                Change::StartedAfterAll
            })
        })?;
        match (held_seat, holds_seat) {
            (true, false) => opening.apply(|opening| Ok(opening.free_seat())).map(drop),
            (false, true) => opening.apply(|opening| Ok(opening.count_seat())).map(drop),
            _ => {
                application.note((!never_started).then_some(
                    "Their seat was taken meanwhile, so the opening does not count them.",
                ));
                Ok(())
            }
        }
    }
}
