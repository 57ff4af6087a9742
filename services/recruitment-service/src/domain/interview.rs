//! An application's interviews.

use garde::Validate;
use serde::Deserialize;
use unit_of_work::{
    Error, Result,
    values::{Instant, Name, patch, present},
};
use utoipa::ToSchema;

use super::{
    Application, Interview, InterviewId, Status,
    application::{BEFORE_OFFER, Change, LIVE},
};

const MOST_INTERVIEWS: usize = 50;

/// The fields to change.
#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"scheduledAt": "2030-03-04T14:00:00Z"}))]
pub struct InterviewPatch {
    #[serde(default, deserialize_with = "present")]
    #[garde(skip)]
    #[schema(nullable = false)]
    scheduled_at: Option<Instant>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    interviewer: Option<Name>,
}

impl Application {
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

    /// One that is neither completed nor cancelled.
    fn open_interview(&mut self, id: InterviewId) -> Result<&mut Interview> {
        let interview = self
            .interviews
            .0
            .iter_mut()
            .find(|interview| interview.id == id);
        match interview.ok_or(Error::NotFound("interview"))? {
            Interview {
                recommendation: Some(_),
                ..
            } => Err(Error::conflict(
                "illegal_transition",
                "the interview is already completed",
            )),
            Interview {
                cancelled: true, ..
            } => Err(Error::conflict(
                "illegal_transition",
                "the interview is cancelled; book another",
            )),
            open => Ok(open),
        }
    }

    pub fn reschedule_interview(
        &mut self,
        id: InterviewId,
        changes: InterviewPatch,
    ) -> Result<Change> {
        let status = self.status;
        let interview = self.open_interview(id)?;
        Error::require(status, LIVE, "move an interview")?;
        patch(
            &mut interview.scheduled_at,
            changes.scheduled_at.map(|instant| instant.0),
        );
        patch(&mut interview.interviewer, changes.interviewer);
        Ok(Change::InterviewRescheduled(interview.clone()))
    }

    /// Also once the application has ended, so that the interviewer's calendar is freed.
    pub fn cancel_interview(&mut self, id: InterviewId, reason: Option<String>) -> Result<Change> {
        self.require_room_for(reason.as_deref())?;
        let interview = self.open_interview(id)?;
        (interview.cancelled, interview.notes) = (true, reason);
        Ok(Change::InterviewCancelled(id))
    }

    pub fn complete_interview(
        &mut self,
        interview_id: InterviewId,
        recommendation: String,
        notes: Option<String>,
    ) -> Result<Change> {
        let status = self.status;
        let interview = self.open_interview(interview_id)?;
        Error::require(status, LIVE, "complete an interview")?;
        (interview.recommendation, interview.notes) = (Some(recommendation.clone()), notes);
        Ok(Change::InterviewCompleted {
            interview_id,
            recommendation,
        })
    }
}
