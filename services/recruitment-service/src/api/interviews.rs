//! Listing, booking, moving, cancelling and completing interviews.

use garde::Validate;
use serde::Deserialize;
use service_host::{
    Answer, Command, Empty, Listing, Page, PathId, PlaceBy, Problem, Reader, Routes,
};
use unit_of_work::values::{Instant, Name, Note};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::agenda::{self, OpenInterview},
    domain::{Application, Interview, InterviewId, InterviewPatch},
};

pub fn routes() -> Routes {
    let booked = Routes::new()
        .routes(routes!(schedule_interview))
        .routes(routes!(reschedule_interview));
    booked
        .routes(routes!(cancel_interview))
        .routes(routes!(complete_interview))
        .routes(routes!(list))
}

/// List the live applications' interviews that are neither completed nor cancelled, soonest first
#[utoipa::path(get, path = "/api/interviews", responses((status = 200, body = Page<OpenInterview>)))]
async fn list(reader: Reader, listing: Listing<Empty>) -> Result<Page<OpenInterview>, Problem> {
    let after = listing.after()?.map(|PlaceBy(at, id)| (at, id));
    let total = listing.total(agenda::count(&reader)).await?;
    let rows = agenda::list(&reader, after, listing.limit + 1).await?;
    Ok(Page {
        total,
        ..listing.page(rows, |last| {
            PlaceBy(last.scheduled_at.timestamp_micros(), last.id)
        })
    })
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"scheduledAt": "2030-03-02T09:00:00Z", "interviewer": "Grace Tanaka"}))]
struct NewInterview {
    #[garde(skip)]
    scheduled_at: Instant,
    #[garde(dive)]
    interviewer: Name,
}

/// Book an interview; it is the last of the answer's `interviews`
#[utoipa::path(post, path = "/api/applications/{id}/interviews", request_body = NewInterview, responses((status = 200, body = Application)))]
async fn schedule_interview(
    PathId(id): PathId<Application>,
    Command(unit, new): Command<NewInterview>,
) -> Answer {
    let scheduled_at = new.scheduled_at.0;
    let interviewer = new.interviewer.into();
    let interview = Interview {
        id: InterviewId::fresh(),
        scheduled_at,
        interviewer,
        recommendation: None,
        notes: None,
        cancelled: false,
    };
    unit.act(id, |application: &mut Application| {
        application.schedule_interview(interview)
    })
    .await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"recommendation": "Hire", "notes": "Knows her queues"}))]
struct InterviewResult {
    /// A short verdict in your own words. It travels in the event.
    #[garde(dive)]
    recommendation: Name,
    /// These stay in this service.
    #[garde(dive)]
    notes: Option<Note>,
}

/// Record how an interview went
#[utoipa::path(post, path = "/api/applications/{id}/interviews/{interviewId}/complete", request_body = InterviewResult, responses((status = 200, body = Application)))]
async fn complete_interview(
    PathId(id): PathId<Application>,
    PathId(interview_id): PathId<Interview, 1>,
    Command(unit, result): Command<InterviewResult>,
) -> Answer {
    let recommendation = result.recommendation.into();
    let notes = result.notes.map(Into::into);
    unit.act(id, |application: &mut Application| {
        application.complete_interview(interview_id, recommendation, notes)
    })
    .await
}

/// Move an interview, or change its interviewer
#[utoipa::path(patch, path = "/api/applications/{id}/interviews/{interviewId}", request_body = InterviewPatch, responses((status = 200, body = Application)))]
async fn reschedule_interview(
    PathId(id): PathId<Application>,
    PathId(interview_id): PathId<Interview, 1>,
    Command(unit, changes): Command<InterviewPatch>,
) -> Answer {
    unit.act(id, |application: &mut Application| {
        application.reschedule_interview(interview_id, changes)
    })
    .await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The candidate is ill"}))]
struct InterviewCancellation {
    /// Kept as the interview's `notes`.
    #[garde(dive)]
    reason: Option<Note>,
}

/// Cancel an interview
#[utoipa::path(post, path = "/api/applications/{id}/interviews/{interviewId}/cancel", request_body = Option<InterviewCancellation>, responses((status = 200, body = Application)))]
async fn cancel_interview(
    PathId(id): PathId<Application>,
    PathId(interview_id): PathId<Interview, 1>,
    Command(unit, body): Command<InterviewCancellation>,
) -> Answer {
    let reason = body.reason.map(Into::into);
    unit.act(id, |application: &mut Application| {
        application.cancel_interview(interview_id, reason)
    })
    .await
}
