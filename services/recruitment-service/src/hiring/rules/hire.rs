//! Making a hire, and ending it: a recruiter rescinds it, or HR declines it.

use chrono::{DateTime, NaiveDate, Utc};
use contracts::{ERASED, recruitment::CandidateHired};
use unit_of_work::{Error, Result, Tracked};

use crate::{
    applications::{
        model::{
            Application,
            ApplicationStatus::{Hired, OfferAccepted, Withdrawn},
            EmployeeId, HireTerms,
        },
        rules::events::Change,
    },
    candidates::model::Candidate,
    openings::model::Opening,
};

/// A recruiter's request to hire. The application stores the terms and the time. The rest is kept
/// only in the event.
#[derive(Default)]
pub struct Hiring {
    pub work_email: Option<String>,

    /// The employee or leaver that the recruiter says the candidate already is.
    pub employee_id: Option<EmployeeId>,

    pub terms: HireTerms,
    pub hired_at: DateTime<Utc>,
}

impl Application {
    /// The caller must also take a seat of the opening.
    pub fn hire(
        &mut self,
        candidate: Candidate,
        opening: &Opening,
        hiring: Hiring,
    ) -> Result<Change> {
        if hiring.terms.new_employee && hiring.employee_id.is_some() {
            let message = "contradicts employeeId; give one of them";
            return Err(Error::invalid("newEmployee", message));
        }
        self.advance(&[OfferAccepted], Hired, "hire")?;

        self.hire = Some(HireTerms {
            start_date: hiring.terms.start_date.or(self.start_date()),
            ..hiring.terms
        });
        self.hired_at_utc = Some(hiring.hired_at);
        self.hired(candidate, opening, hiring.work_email, hiring.employee_id)
    }

    /// The hire's start date, or else the offer's.
    pub(super) fn start_date(&self) -> Option<NaiveDate> {
        let of_hire = self.hire.as_ref().and_then(|terms| terms.start_date);
        let of_offer = self.offer.as_ref().map(|offer| offer.start_date);
        of_hire.or(of_offer)
    }

    /// The change that announces the hire.
    fn hired(
        &self,
        candidate: Candidate,
        opening: &Opening,
        work_email: Option<String>,
        named_employee: Option<EmployeeId>,
    ) -> Result<Change> {
        let terms = self.hire.clone().unwrap_or_default();
        let Some(start_date) = self.start_date() else {
            let message = "an accepted application has no offer";
            return Err(Error::Internal(message.into()));
        };

        // An employee who is linked already came from a hire that a rewind made this service
        // forget.
        let employee_id = self.employee_id.or(named_employee);

        let mut event = CandidateHired {
            application_id: self.id.uuid(),
            opening_id: opening.id.uuid(),
            candidate_id: candidate.id.uuid(),
            first_name: candidate.first_name,
            last_name: candidate.last_name,
            email: candidate.email,
            work_email,
            employee_id: employee_id.map(EmployeeId::uuid),
            job_title: opening.title.clone(),
            department: opening.department.clone(),
            start_date,
            manager_id: terms.manager_id.map(EmployeeId::uuid),
            new_employee: terms.new_employee,
            defer_move: terms.defer_move,
            applied_at_utc: Some(self.created_at_utc),
            hired_at_utc: self.hired_at_utc,
            erased: self.erased,
        };
        if self.erased {
            event.job_title = ERASED.to_owned();
            event.department = None;
        }
        Ok(Change::Hired(Box::new(event)))
    }

    /// The change that announces the hire again. `first_event` is given where it is at hand, since
    /// only it has the work email and the employee that the recruiter named.
    pub fn hired_again(
        &self,
        candidate: Candidate,
        opening: &Opening,
        first_event: Option<CandidateHired>,
    ) -> Result<Change> {
        match first_event {
            // An event of the first two releases has no time, but their applications were hired
            // only once.
            Some(event) if event.hired_at_utc.is_none_or(|at| self.has_hire_of(at)) => {
                let named_employee = event.employee_id.map(EmployeeId::from_uuid);
                self.hired(candidate, opening, event.work_email, named_employee)
            }
            _ => self.hired(candidate, opening, None, None),
        }
    }

    pub fn holds_seat(&self) -> bool {
        self.status == Hired && !self.is_seat_freed
    }

    /// Whether it has a hire that was answered or rescinded.
    pub fn has_outcome(&self) -> bool {
        match self.status {
            // A hire with no answer is still on its way, and its own event says more than is stored
            // here.
            Hired => self.employee_id.is_some() || self.awaits_hr,
            Withdrawn => self.hire.is_some(),
            _ => false,
        }
    }

    pub fn rescind(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        reason: Option<String>,
    ) -> Result<()> {
        Self::end_hire(application, opening, |application| {
            application.require_reason_allowed(reason.as_deref())?;
            application.reason = reason;
            Ok(())
        })
    }

    pub fn hold_for_hr(&mut self, hired_at: DateTime<Utc>) -> Change {
        let is_unanswered = self.employee_id.is_none() && !self.never_started;
        if self.has_hire_of(hired_at) && is_unanswered {
            self.awaits_hr = true;
        }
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

    /// An event about a hire may come late, when the hire has been rescinded or made a second time.
    fn has_hire_of(&self, hired_at: DateTime<Utc>) -> bool {
        self.status == Hired && self.hired_at_utc == Some(hired_at)
    }

    /// Withdraws the application, and gives its seat back.
    fn end_hire(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        record_cause: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let held_seat = application.holds_seat();
        application.apply(|application| {
            application.advance(&[Hired], Withdrawn, "rescind")?;
            // A hire of an early release has no terms, and they are what marks a rescinded one.
            application.hire.get_or_insert_default();
            application.awaits_hr = false;
            record_cause(application)?;
            Ok(Change::Rescinded { at: None })
        })?;

        if held_seat {
            opening.apply(|opening| Ok(opening.reopen_seat()))?;
        }
        Ok(())
    }
}
