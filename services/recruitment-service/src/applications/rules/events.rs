//! An application's changes, and the events that they raise.

use chrono::{DateTime, Utc};
use contracts::recruitment::{
    ApplicationRejected, ApplicationReopened, ApplicationScreened, ApplicationSubmitted,
    ApplicationWithdrawn, CandidateHired, HireRescinded, InterviewCancelled, InterviewCompleted,
    InterviewRescheduled, InterviewScheduled, OfferAccepted, OfferDeclined, OfferExtended,
};
use unit_of_work::{Aggregate, Announcement, announce};

use crate::applications::model::{Application, Interview, InterviewId, Offer};

/// A change that raises no event is stored in the history under its variant's name.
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
    Rescinded {
        /// When it was decided. It is set only when the change is announced again.
        at: Option<DateTime<Utc>>,
    },
    NeverStarted,
    StartedAfterAll,
    Rejected,
    Withdrawn,
    Reopened,
    EmployeeLinked,
    Erased,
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
            Change::InterviewScheduled(interview) => announce(InterviewScheduled {
                application_id,
                opening_id,
                candidate_id,
                interview_id: interview.id.uuid(),
                scheduled_at: interview.scheduled_at,
                interviewer: interview.interviewer.clone(),
            }),
            Change::InterviewRescheduled(interview) => announce(InterviewRescheduled {
                application_id,
                opening_id,
                candidate_id,
                interview_id: interview.id.uuid(),
                scheduled_at: interview.scheduled_at,
                interviewer: interview.interviewer.clone(),
            }),
            Change::InterviewCancelled(interview_id) => announce(InterviewCancelled {
                application_id,
                opening_id,
                candidate_id,
                interview_id: interview_id.uuid(),
            }),
            Change::InterviewCompleted {
                interview_id,
                recommendation,
            } => announce(InterviewCompleted {
                application_id,
                opening_id,
                candidate_id,
                interview_id: interview_id.uuid(),
                recommendation: recommendation.clone(),
            }),
            Change::OfferExtended(offer) => announce(OfferExtended {
                application_id,
                opening_id,
                candidate_id,
                start_date: offer.start_date,
                expires_on: offer.expires_on,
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
            Change::Hired(event) => announce(CandidateHired::clone(event)),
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
