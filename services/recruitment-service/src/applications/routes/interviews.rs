//! Listing, booking, moving, cancelling and completing interviews.

use api_types::{
    common::Empty,
    recruitment::{
        self as api, InterviewCancellation, InterviewPatch, InterviewResult, NewInterview,
        OpenInterview,
    },
};
use service_host::{Answer, Command, Listing, Page, PathId, Problem, Reader, Routes, SortCursor};
use utoipa_axum::routes;

use crate::applications::{
    model::{Application, Interview, InterviewId},
    queries::interviews::{InterviewCursor, count_open, list_open},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list))
        .routes(routes!(schedule))
        .routes(routes!(reschedule))
        .routes(routes!(cancel))
        .routes(routes!(complete))
}

/// List the live applications' interviews that are neither completed nor cancelled, soonest first
#[utoipa::path(
    get,
    path = "/api/interviews",
    responses((status = 200, body = Page<OpenInterview>))
)]
async fn list(reader: Reader, listing: Listing<Empty>) -> Result<Page<OpenInterview>, Problem> {
    let after = listing
        .after()?
        .map(|SortCursor(scheduled_at, id)| InterviewCursor { scheduled_at, id });
    let total = listing.total(count_open(&reader)).await?;
    let interviews = list_open(&reader, after, listing.limit + 1).await?;

    let page = listing.page(interviews, |last| {
        SortCursor(last.scheduled_at.timestamp_micros(), last.id)
    });
    Ok(Page { total, ..page })
}

/// Book an interview; it is the last of the answer's `interviews`
#[utoipa::path(
    post,
    path = "/api/applications/{id}/interviews",
    request_body = NewInterview,
    responses((status = 200, body = api::Application))
)]
async fn schedule(
    PathId(id): PathId<Application>,
    Command(unit, new): Command<NewInterview>,
) -> Answer {
    let interview_id = InterviewId::fresh();
    unit.act(id, |application: &mut Application| {
        application.schedule_interview(interview_id, new)
    })
    .await
}

/// Move an interview, or change its interviewer
#[utoipa::path(
    patch,
    path = "/api/applications/{id}/interviews/{interviewId}",
    request_body = InterviewPatch,
    responses((status = 200, body = api::Application))
)]
async fn reschedule(
    PathId(id): PathId<Application>,
    PathId(interview_id): PathId<Interview, 1>,
    Command(unit, changes): Command<InterviewPatch>,
) -> Answer {
    unit.act(id, |application: &mut Application| {
        application.reschedule_interview(interview_id, changes)
    })
    .await
}

/// Cancel an interview
#[utoipa::path(
    post,
    path = "/api/applications/{id}/interviews/{interviewId}/cancel",
    request_body = Option<InterviewCancellation>,
    responses((status = 200, body = api::Application))
)]
async fn cancel(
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

/// Record how an interview went
#[utoipa::path(
    post,
    path = "/api/applications/{id}/interviews/{interviewId}/complete",
    request_body = InterviewResult,
    responses((status = 200, body = api::Application))
)]
async fn complete(
    PathId(id): PathId<Application>,
    PathId(interview_id): PathId<Interview, 1>,
    Command(unit, result): Command<InterviewResult>,
) -> Answer {
    unit.act(id, |application: &mut Application| {
        application.complete_interview(interview_id, result)
    })
    .await
}
