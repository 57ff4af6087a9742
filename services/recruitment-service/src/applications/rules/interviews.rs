//! An application's interviews. Each is open until it is completed or cancelled.

use api_types::{
    recruitment::{InterviewPatch, InterviewResult, NewInterview},
    values::patch,
};
use unit_of_work::{Error, Result};

use super::{events::Change, stages::LIVE};
use crate::applications::model::{
    Application,
    ApplicationStatus::{Applied, Interviewing, Screening},
    Interview, InterviewId,
};

const MAX_INTERVIEWS: usize = 50;

impl Application {
    pub fn schedule_interview(&mut self, id: InterviewId, new: NewInterview) -> Result<Change> {
        let before_offer = [Applied, Screening, Interviewing];
        self.advance(&before_offer, Interviewing, "schedule an interview")?;
        if self.interviews.0.len() == MAX_INTERVIEWS {
            let message = format!("an application has at most {MAX_INTERVIEWS} interviews");
            return Err(Error::conflict("too_many_interviews", message));
        }

        let interview = Interview {
            id,
            scheduled_at: new.scheduled_at.0,
            interviewer: new.interviewer.into(),
            recommendation: None,
            notes: None,
            cancelled: false,
        };
        self.interviews.0.push(interview.clone());
        Ok(Change::InterviewScheduled(interview))
    }

    pub fn reschedule_interview(
        &mut self,
        id: InterviewId,
        changes: InterviewPatch,
    ) -> Result<Change> {
        let status = self.status;
        let interview = self.open_interview(id)?;
        Error::require(status, LIVE, "move an interview")?;

        if let Some(scheduled_at) = changes.scheduled_at {
            interview.scheduled_at = scheduled_at.0;
        }
        patch(&mut interview.interviewer, changes.interviewer);
        Ok(Change::InterviewRescheduled(interview.clone()))
    }

    /// This works also once the application has ended, so that the interviewer's calendar is freed.
    pub fn cancel_interview(&mut self, id: InterviewId, reason: Option<String>) -> Result<Change> {
        self.require_reason_allowed(reason.as_deref())?;

        let interview = self.open_interview(id)?;
        interview.cancelled = true;
        interview.notes = reason;
        Ok(Change::InterviewCancelled(id))
    }

    pub fn complete_interview(
        &mut self,
        id: InterviewId,
        result: InterviewResult,
    ) -> Result<Change> {
        let status = self.status;
        let interview = self.open_interview(id)?;
        Error::require(status, LIVE, "complete an interview")?;

        let recommendation = String::from(result.recommendation);
        interview.recommendation = Some(recommendation.clone());
        interview.notes = result.notes.map(Into::into);
        Ok(Change::InterviewCompleted {
            interview_id: id,
            recommendation,
        })
    }

    fn open_interview(&mut self, id: InterviewId) -> Result<&mut Interview> {
        let interview = self
            .interviews
            .0
            .iter_mut()
            .find(|interview| interview.id == id)
            .ok_or(Error::NotFound("interview"))?;

        if interview.recommendation.is_some() {
            let message = "the interview is already completed";
            return Err(Error::conflict("illegal_transition", message));
        }
        if interview.cancelled {
            let message = "the interview is cancelled; book another";
            return Err(Error::conflict("illegal_transition", message));
        }
        Ok(interview)
    }
}
