//! One candidate's way to one opening.

use chrono::NaiveDate;
use contracts::recruitment::*;
use unit_of_work::{Aggregate, Announcement, Error, Result, announce};

use super::{
    Application, ApplicationId, Candidate, Interview, InterviewId, Money, Offer, Opening, Status,
};

pub(super) const BEFORE_OFFER: &[Status] =
    &[Status::Applied, Status::Screening, Status::Interviewing];
pub(super) const LIVE: &[Status] = &[
    Status::Applied,
    Status::Screening,
    Status::Interviewing,
    Status::Offered,
    Status::OfferAccepted,
];

#[derive(Debug)]
pub enum Change {
    Submitted,
    Screened,
    InterviewScheduled(Interview),
    InterviewRescheduled(Interview),
    InterviewCancelled(InterviewId),
    InterviewCompleted {
        interview_id: InterviewId,
        recommendation: String,
    },
    OfferExtended(Offer),
    OfferAccepted,
    OfferDeclined,
    Hired(Box<CandidateHired>),
    HeldForHr,
    /// It has a time only when it is announced again.
    Rescinded {
        at: Option<chrono::DateTime<chrono::Utc>>,
    },
    NeverStarted,
    StartedAfterAll,
    Rejected,
    Withdrawn,
    Reopened,
    EmployeeLinked,
    Erased,
}

impl Application {
    pub fn submit(
        id: ApplicationId,
        opening: &Opening,
        candidate: &Candidate,
    ) -> Result<(Self, Change)> {
        opening.require_open()?;
        candidate.require_not_erased()?;
        Ok((
            Self {
                id,
                opening_id: opening.id,
                candidate_id: candidate.id,
                ..Self::default()
            },
            Change::Submitted,
        ))
    }

    pub(super) fn advance(&mut self, from: &[Status], to: Status, action: &str) -> Result<()> {
        Error::require(self.status, from, action)?;
        self.status = to;
        Ok(())
    }

    pub fn screen(&mut self) -> Result<Change> {
        self.advance(&[Status::Applied], Status::Screening, "screen")
            .map(|()| Change::Screened)
    }

    pub fn salary(&self) -> Option<Money> {
        self.offer.as_ref()?.salary.clone()
    }

    /// It replaces any earlier offer, and must be accepted anew.
    pub fn extend_offer(&mut self, offer: Offer, opening: &Opening) -> Result<Change> {
        self.advance(LIVE, Status::Offered, "make an offer")?;
        opening.require_not_cancelled()?;
        self.offer = Some(offer.clone());
        Ok(Change::OfferExtended(offer))
    }

    pub fn accept_offer(&mut self, today: NaiveDate) -> Result<Change> {
        self.advance(&[Status::Offered], Status::OfferAccepted, "accept an offer")?;
        match self.offer.as_ref().and_then(|offer| offer.expires_on) {
            Some(expiry) if expiry < today => Err(Error::conflict(
                "offer_expired",
                format!("the offer expired on {expiry}"),
            )),
            _ => Ok(Change::OfferAccepted),
        }
    }

    pub fn decline_offer(&mut self) -> Result<Change> {
        self.advance(&[Status::Offered], Status::Withdrawn, "decline an offer")
            .map(|()| Change::OfferDeclined)
    }

    pub fn reject(&mut self, reason: Option<String>) -> Result<Change> {
        self.reason = reason;
        self.advance(LIVE, Status::Rejected, "reject")
            .map(|()| Change::Rejected)
    }

    pub fn withdraw(&mut self) -> Result<Change> {
        if self.status == Status::Hired {
            return Err(Error::conflict(
                "illegal_transition",
                "cannot withdraw: the status is Hired; rescind the hire instead",
            ));
        }
        self.advance(LIVE, Status::Withdrawn, "withdraw")
            .map(|()| Change::Withdrawn)
    }

    /// `stage` is the last status that it had while it was live.
    pub fn reopen(&mut self, stage: Status) -> Result<Change> {
        self.advance(&[Status::Rejected, Status::Withdrawn], stage, "reopen")?;
        if self.erased {
            return Err(Error::erased("candidate"));
        }
        if self.hire.is_some() && !self.declined_by_hr {
            let message =
                "cannot reopen: its hire was rescinded; submit a new application for the candidate";
            return Err(Error::conflict("illegal_transition", message));
        }
        self.hire = None;
        self.declined_by_hr = false;
        self.reason = None;
        Ok(Change::Reopened)
    }
}

impl Aggregate for Application {
    const KIND: &'static str = "application";
    type Change = Change;

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let application_id = self.id.uuid();
        let opening_id = self.opening_id.uuid();
        let candidate_id = self.candidate_id.uuid();
        match change {
            Change::Submitted => announce(ApplicationSubmitted {
                application_id,
                opening_id,
                candidate_id,
            }),
            Change::Screened => announce(ApplicationScreened {
                application_id,
                opening_id,
                candidate_id,
            }),
            Change::InterviewScheduled(interview) => {
                let Interview {
                    id,
                    scheduled_at,
                    interviewer,
                    ..
                } = interview.clone();
                announce(InterviewScheduled {
                    application_id,
                    opening_id,
                    candidate_id,
                    interview_id: id.uuid(),
                    scheduled_at,
                    interviewer,
                })
            }
            Change::InterviewRescheduled(interview) => announce(InterviewRescheduled {
                application_id,
                opening_id,
                candidate_id,
                interview_id: interview.id.uuid(),
                scheduled_at: interview.scheduled_at,
                interviewer: interview.interviewer.clone(),
            }),
            Change::InterviewCancelled(id) => announce(InterviewCancelled {
                application_id,
                opening_id,
                candidate_id,
                interview_id: id.uuid(),
            }),
            Change::InterviewCompleted {
                interview_id,
                recommendation,
            } => {
                let interview_id = interview_id.uuid();
                let recommendation = recommendation.clone();
                announce(InterviewCompleted {
                    application_id,
                    opening_id,
                    candidate_id,
                    interview_id,
                    recommendation,
                })
            }
            &Change::OfferExtended(Offer {
                start_date,
                expires_on,
                ..
            }) => announce(OfferExtended {
                application_id,
                opening_id,
                candidate_id,
                start_date,
                expires_on,
            }),
            Change::OfferAccepted => announce(OfferAccepted {
                application_id,
                opening_id,
                candidate_id,
            }),
            Change::OfferDeclined => announce(OfferDeclined {
                application_id,
                opening_id,
                candidate_id,
            }),
            Change::Hired(hired) => announce((**hired).clone()),
            Change::Rejected => announce(ApplicationRejected {
                application_id,
                opening_id,
                candidate_id,
            }),
            Change::Withdrawn => announce(ApplicationWithdrawn {
                application_id,
                opening_id,
                candidate_id,
            }),
            Change::Reopened => announce(ApplicationReopened {
                application_id,
                opening_id,
                candidate_id,
            }),
            Change::Rescinded { at } => announce(HireRescinded {
                application_id,
                opening_id,
                candidate_id,
                rescinded_at_utc: *at,
                erased: self.erased,
            }),
            Change::HeldForHr
            | Change::EmployeeLinked
            | Change::NeverStarted
            | Change::StartedAfterAll
            | Change::Erased => None,
        }
    }
}
