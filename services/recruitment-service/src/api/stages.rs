//! The actions that move an application along.

use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, PathId, Routes};
use unit_of_work::{
    TenantScope,
    values::{Day, Email, Instant, Name, Note},
};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::{
        Context,
        application::{Interview, Offer},
    },
    domain::{Application, EmployeeId, InterviewId, Money, Opening},
};

pub fn routes() -> Routes {
    let interviews =
        Routes::new().routes(routes!(screen)).routes(routes!(schedule_interview)).routes(routes!(complete_interview));
    let offers = Routes::new().routes(routes!(offer)).routes(routes!(accept_offer)).routes(routes!(decline_offer));
    interviews.merge(offers).routes(routes!(hire)).routes(routes!(reject)).routes(routes!(withdraw))
}

/// Start screening
#[utoipa::path(post, path = "/api/applications/{id}/screen", responses((status = 200, body = Application)))]
async fn screen(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    unit.act(id, Application::screen).await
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
async fn schedule_interview(PathId(id): PathId<Application>, Command(unit, new): Command<NewInterview>) -> Answer {
    let (scheduled_at, interviewer) = (new.scheduled_at.0, new.interviewer.into());
    let interview =
        Interview { id: InterviewId::fresh(), scheduled_at, interviewer, recommendation: None, notes: None };
    unit.act(id, |application: &mut Application| application.schedule_interview(interview)).await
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
    let (recommendation, notes) = (result.recommendation.into(), result.notes.map(Into::into));
    unit.act(id, |application: &mut Application| application.complete_interview(interview_id, recommendation, notes))
        .await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"startDate": "2030-04-01", "salary": {"amount": "72000.00", "currency": "EUR"}}))]
struct NewOffer {
    start_date: Day,
    #[garde(dive)]
    salary: Option<Money>,
    /// The last day on which it can be accepted.
    expires_on: Option<Day>,
}

/// Make an offer
#[utoipa::path(post, path = "/api/applications/{id}/offer", request_body = NewOffer, responses((status = 200, body = Application)))]
async fn offer(PathId(id): PathId<Application>, Command(unit, new): Command<NewOffer>) -> Answer {
    let offer =
        Offer { start_date: new.start_date.into(), salary: new.salary, expires_on: new.expires_on.map(Into::into) };
    unit.act(id, |application: &mut Application| application.extend_offer(offer)).await
}

/// Record that the candidate accepts
#[utoipa::path(post, path = "/api/applications/{id}/accept-offer", responses((status = 200, body = Application)))]
async fn accept_offer(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    let today = unit.today();
    unit.act(id, |application: &mut Application| application.accept_offer(today)).await
}

/// Record that the candidate declines
#[utoipa::path(post, path = "/api/applications/{id}/decline-offer", responses((status = 200, body = Application)))]
async fn decline_offer(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    unit.act(id, Application::decline_offer).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"workEmail": "ada@example.com"}))]
struct Hire {
    /// The new employee's address. If it is absent or taken, they get the candidate's own.
    #[garde(dive)]
    work_email: Option<Email>,
    /// The employee or leaver that the candidate already is, where their email does not show it.
    #[schema(value_type = Option<Uuid>)]
    employee_id: Option<EmployeeId>,
}

/// Hire a candidate who has accepted; this takes a seat
///
/// The application gains `employeeId` a moment later, when the employee service has answered.
#[utoipa::path(post, path = "/api/applications/{id}/hire", request_body = Option<Hire>, responses((status = 200, body = Application)))]
async fn hire(PathId(id): PathId<Application>, Command(unit, body): Command<Hire>) -> Answer {
    let context = Context(&unit);
    let (mut application, mut opening) = context.lock_with_opening(id).await?;
    let candidate = context.candidate(application.candidate_id).await?;
    application.apply(|application| {
        application.hire(candidate, &opening, body.work_email.map(Into::into), body.employee_id)
    })?;
    opening.apply(Opening::take_seat)?;
    unit.save(&mut application).await?;
    unit.save(&mut opening).await?;
    unit.updated(application).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The role needs more experience"}))]
struct Rejection {
    #[garde(dive)]
    reason: Option<Note>,
}

/// Turn a live application down
#[utoipa::path(post, path = "/api/applications/{id}/reject", request_body = Option<Rejection>, responses((status = 200, body = Application)))]
async fn reject(PathId(id): PathId<Application>, Command(unit, body): Command<Rejection>) -> Answer {
    unit.act(id, |application: &mut Application| application.reject(body.reason.map(Into::into))).await
}

/// Record that the candidate withdraws
#[utoipa::path(post, path = "/api/applications/{id}/withdraw", responses((status = 200, body = Application)))]
async fn withdraw(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    unit.act(id, Application::withdraw).await
}
