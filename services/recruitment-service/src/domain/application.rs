//! One candidate's way to one opening.

use chrono::NaiveDate;
use contracts::recruitment::*;
use unit_of_work::{Aggregate, Announcement, Error, Result, announce};

use super::{Application, ApplicationId, Candidate, EmployeeId, InterviewId, Opening};
use crate::db::application::{Interview, Offer, Status};

const BEFORE_OFFER: &[Status] = &[Status::Applied, Status::Screening, Status::Interviewing];
const LIVE: &[Status] =
    &[Status::Applied, Status::Screening, Status::Interviewing, Status::Offered, Status::OfferAccepted];
const MOST_INTERVIEWS: usize = 50;

#[derive(Debug)]
pub enum Change {
    Submitted,
    Screened,
    InterviewScheduled(Interview),
    InterviewCompleted { interview_id: InterviewId, recommendation: String },
    OfferExtended(Offer),
    OfferAccepted,
    OfferDeclined,
    Hired(Box<CandidateHired>),
    Rejected,
    Withdrawn,
    EmployeeLinked,
}

impl Application {
    pub fn submit(id: ApplicationId, opening: &Opening, candidate: &Candidate) -> Result<(Self, Change)> {
        opening.require_open()?;
        Ok((Self { id, opening_id: opening.id, candidate_id: candidate.id, ..Self::default() }, Change::Submitted))
    }

    fn advance(&mut self, from: &[Status], to: Status, action: &str) -> Result<()> {
        Error::require(self.status, from, action)?;
        self.status = to;
        Ok(())
    }

    pub fn screen(&mut self) -> Result<Change> {
        self.advance(&[Status::Applied], Status::Screening, "screen").map(|()| Change::Screened)
    }

    pub fn schedule_interview(&mut self, interview: Interview) -> Result<Change> {
        self.advance(BEFORE_OFFER, Status::Interviewing, "schedule an interview")?;
        if self.interviews.0.len() == MOST_INTERVIEWS {
            return Err(Error::conflict(
                "too_many_interviews",
                format!("an application has at most {MOST_INTERVIEWS} interviews"),
            ));
        }
        self.interviews.0.push(interview.clone());
        Ok(Change::InterviewScheduled(interview))
    }

    pub fn complete_interview(
        &mut self,
        interview_id: InterviewId,
        recommendation: String,
        notes: Option<String>,
    ) -> Result<Change> {
        let interview = self
            .interviews
            .0
            .iter_mut()
            .find(|interview| interview.id == interview_id)
            .ok_or(Error::NotFound("interview"))?;
        Error::require(self.status, LIVE, "complete an interview")?;
        if interview.recommendation.is_some() {
            return Err(Error::conflict("illegal_transition", "the interview is already completed"));
        }
        (interview.recommendation, interview.notes) = (Some(recommendation.clone()), notes);
        Ok(Change::InterviewCompleted { interview_id, recommendation })
    }

    pub fn extend_offer(&mut self, offer: Offer) -> Result<Change> {
        self.advance(BEFORE_OFFER, Status::Offered, "make an offer")?;
        self.offer = Some(offer.clone());
        Ok(Change::OfferExtended(offer))
    }

    pub fn accept_offer(&mut self, today: NaiveDate) -> Result<Change> {
        self.advance(&[Status::Offered], Status::OfferAccepted, "accept an offer")?;
        match self.offer.as_ref().and_then(|offer| offer.expires_on) {
            Some(expiry) if expiry < today => {
                Err(Error::conflict("offer_expired", format!("the offer expired on {expiry}")))
            }
            _ => Ok(Change::OfferAccepted),
        }
    }

    pub fn decline_offer(&mut self) -> Result<Change> {
        self.advance(&[Status::Offered], Status::Withdrawn, "decline an offer").map(|()| Change::OfferDeclined)
    }

    pub fn hire(
        &mut self,
        candidate: Candidate,
        opening: &Opening,
        work_email: Option<String>,
        employee_id: Option<EmployeeId>,
    ) -> Result<Change> {
        self.advance(&[Status::OfferAccepted], Status::Hired, "hire")?;
        self.hired(candidate, opening, work_email, employee_id)
    }

    /// An employee who is linked already came from a hire that a rewind made this service forget.
    pub fn hired(
        &self,
        candidate: Candidate,
        opening: &Opening,
        work_email: Option<String>,
        employee_id: Option<EmployeeId>,
    ) -> Result<Change> {
        let offer =
            self.offer.as_ref().ok_or_else(|| Error::Internal("an accepted application has no offer".into()))?;
        Ok(Change::Hired(Box::new(CandidateHired {
            application_id: self.id.uuid(),
            opening_id: opening.id.uuid(),
            candidate_id: candidate.id.uuid(),
            first_name: candidate.first_name,
            last_name: candidate.last_name,
            email: candidate.email,
            work_email,
            employee_id: self.employee_id.or(employee_id).map(EmployeeId::uuid),
            job_title: opening.title.clone(),
            department: opening.department.clone(),
            start_date: offer.start_date,
        })))
    }

    pub fn reject(&mut self, reason: Option<String>) -> Result<Change> {
        self.reason = reason;
        self.advance(LIVE, Status::Rejected, "reject").map(|()| Change::Rejected)
    }

    pub fn withdraw(&mut self) -> Result<Change> {
        self.advance(LIVE, Status::Withdrawn, "withdraw").map(|()| Change::Withdrawn)
    }

    pub fn link_employee(&mut self, employee_id: Option<EmployeeId>) -> Change {
        self.employee_id = employee_id;
        Change::EmployeeLinked
    }
}

impl Aggregate for Application {
    const KIND: &'static str = "application";
    type Change = Change;

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let (application_id, opening_id, candidate_id) =
            (self.id.uuid(), self.opening_id.uuid(), self.candidate_id.uuid());
        match change {
            Change::Submitted => announce(ApplicationSubmitted { application_id, opening_id, candidate_id }),
            Change::Screened => announce(ApplicationScreened { application_id, opening_id, candidate_id }),
            Change::InterviewScheduled(interview) => {
                let Interview { id, scheduled_at, interviewer, .. } = interview.clone();
                announce(InterviewScheduled {
                    application_id,
                    opening_id,
                    candidate_id,
                    interview_id: id.uuid(),
                    scheduled_at,
                    interviewer,
                })
            }
            Change::InterviewCompleted { interview_id, recommendation } => {
                let (interview_id, recommendation) = (interview_id.uuid(), recommendation.clone());
                announce(InterviewCompleted { application_id, opening_id, candidate_id, interview_id, recommendation })
            }
            &Change::OfferExtended(Offer { start_date, expires_on, .. }) => {
                announce(OfferExtended { application_id, opening_id, candidate_id, start_date, expires_on })
            }
            Change::OfferAccepted => announce(OfferAccepted { application_id, opening_id, candidate_id }),
            Change::OfferDeclined => announce(OfferDeclined { application_id, opening_id, candidate_id }),
            Change::Hired(hired) => announce((**hired).clone()),
            Change::Rejected => announce(ApplicationRejected { application_id, opening_id, candidate_id }),
            Change::Withdrawn => announce(ApplicationWithdrawn { application_id, opening_id, candidate_id }),
            Change::EmployeeLinked => None,
        }
    }
}
