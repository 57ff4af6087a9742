//! The actions that move an application along.

use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, PathId, Routes};
use unit_of_work::{
    Error, TenantScope,
    values::{Day, Email, Note, present},
};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::Context,
    domain::{Application, EmployeeId, HireTerms, Hiring, Money, Offer, Opening},
};

pub fn routes() -> Routes {
    let offers = Routes::new()
        .routes(routes!(offer))
        .routes(routes!(accept_offer))
        .routes(routes!(decline_offer));
    let hires = offers.routes(routes!(hire)).routes(routes!(rescind));
    hires
        .routes(routes!(screen))
        .routes(routes!(reject))
        .routes(routes!(withdraw))
        .routes(routes!(reopen))
}

/// Start screening
#[utoipa::path(post, path = "/api/applications/{id}/screen", responses((status = 200, body = Application)))]
async fn screen(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    unit.act(id, Application::screen).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"startDate": "2030-04-01", "salary": {"amount": "72000.00", "currency": "EUR"}}))]
struct NewOffer {
    start_date: Day,
    /// If absent, that of the offer which this one replaces. `null` removes it.
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    salary: Option<Option<Money>>,
    /// The last day on which it can be accepted.
    expires_on: Option<Day>,
}

/// Make an offer, or replace one; it must then be accepted anew
#[utoipa::path(post, path = "/api/applications/{id}/offer", request_body = NewOffer, responses((status = 200, body = Application)))]
async fn offer(PathId(id): PathId<Application>, Command(unit, new): Command<NewOffer>) -> Answer {
    let opening = Context(&unit)
        .hold_opening(unit.get::<Application>(id).await?.opening_id)
        .await?;
    unit.act(id, |application: &mut Application| {
        let offer = Offer {
            start_date: new.start_date.into(),
            salary: new.salary.unwrap_or_else(|| application.salary()),
            expires_on: new.expires_on.map(Into::into),
        };
        application.extend_offer(offer, &opening)
    })
    .await
}

/// Record that the candidate accepts
#[utoipa::path(post, path = "/api/applications/{id}/accept-offer", responses((status = 200, body = Application)))]
async fn accept_offer(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    let today = unit.today();
    unit.act(id, |application: &mut Application| {
        application.accept_offer(today)
    })
    .await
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
    /// The new employee's address. If it is absent or taken, they have none until HR gives them one.
    #[garde(dive)]
    work_email: Option<Email>,
    /// The employee or leaver that the candidate already is, where their email does not show it.
    #[schema(value_type = Option<Uuid>)]
    employee_id: Option<EmployeeId>,
    /// The offer's if absent.
    start_date: Option<Day>,
    /// One who is unknown or has left is left out, and the employee's history says so.
    #[schema(value_type = Option<Uuid>)]
    manager_id: Option<EmployeeId>,
    /// Makes a new employee, whoever has the candidate's email.
    new_employee: Option<bool>,
    /// By default a current employee's new job begins on the start date, as a plan. With `false`, it begins at once.
    defer_move: Option<bool>,
}

/// Hire a candidate who has accepted; this takes a seat
///
/// The application gains `employeeId` a moment later, when the employee service has answered. Or it gains
/// `awaitsHr`, where HR must first decide on the hire.
#[utoipa::path(post, path = "/api/applications/{id}/hire", request_body = Option<Hire>, responses((status = 200, body = Application)))]
async fn hire(PathId(id): PathId<Application>, Command(unit, body): Command<Hire>) -> Answer {
    let context = Context(&unit);
    let (mut application, mut opening) = context.lock_with_opening(id).await?;
    let candidate = unit.get(application.candidate_id).await?;
    let terms = HireTerms {
        start_date: body.start_date.map(Into::into),
        manager_id: body.manager_id,
        new_employee: body.new_employee.unwrap_or_default(),
        defer_move: body.defer_move.unwrap_or(true),
    };
    let hiring = Hiring {
        work_email: body.work_email.map(Into::into),
        employee_id: body.employee_id,
        terms,
        hired_at: unit.now(),
    };
    application.apply(|application| application.hire(candidate, &opening, hiring))?;
    opening.apply(Opening::take_seat)?;
    context.require_no_seat(&application).await?;
    unit.save(&mut application).await?;
    unit.save(&mut opening).await?;
    unit.updated(application).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "Took another offer"}))]
struct Rescission {
    #[garde(dive)]
    reason: Option<Note>,
}

/// Take a hire back, and free its seat
///
/// An employment that has not begun ends. Someone who was here before gets their old job back, and a planned move is
/// cancelled. Someone who is at work stays employed.
#[utoipa::path(post, path = "/api/applications/{id}/rescind", request_body = Option<Rescission>, responses((status = 200, body = Application)))]
async fn rescind(
    PathId(id): PathId<Application>,
    Command(unit, body): Command<Rescission>,
) -> Answer {
    let (mut application, mut opening) = Context(&unit).lock_with_opening(id).await?;
    Application::rescind(&mut application, &mut opening, body.reason.map(Into::into))?;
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
async fn reject(
    PathId(id): PathId<Application>,
    Command(unit, body): Command<Rejection>,
) -> Answer {
    unit.act(id, |application: &mut Application| {
        application.reject(body.reason.map(Into::into))
    })
    .await
}

/// Record that the candidate withdraws
#[utoipa::path(post, path = "/api/applications/{id}/withdraw", responses((status = 200, body = Application)))]
async fn withdraw(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    unit.act(id, Application::withdraw).await
}

/// Take a rejection or a withdrawal back; the application returns to its stage, with its interviews
///
/// One whose hire was rescinded cannot be reopened.
#[utoipa::path(post, path = "/api/applications/{id}/reopen", responses((status = 200, body = Application)))]
async fn reopen(PathId(id): PathId<Application>, Command(unit, _): Command) -> Answer {
    let mut application = unit.lock::<Application>(id).await?;
    let stage = Context(&unit).last_stage(id).await?;
    application.apply(|application| application.reopen(stage))?;
    if let Err(refusal) = unit.save(&mut application).await {
        let message = "cannot reopen: the candidate has another live application for this opening; end that one first";
        return Err(match refusal {
            Error::Duplicate(_) => Error::conflict("duplicate_application", message).into(),
            other => other.into(),
        });
    }
    unit.updated(application).await
}
