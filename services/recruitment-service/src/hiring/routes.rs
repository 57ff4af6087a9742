//! Hiring a candidate, and rescinding the hire.

use api_types::recruitment::{self as api, Hire, Rescission};
use service_host::{Answer, Command, PathId, Routes};
use unit_of_work::TenantScope;
use utoipa_axum::routes;

use super::{
    queries::{LockedHire, require_no_other_seat},
    rules::hire::Hiring,
};
use crate::{
    applications::model::{Application, EmployeeId, HireTerms},
    candidates::model::Candidate,
    openings::model::Opening,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(hire)).routes(routes!(rescind))
}

/// Hire a candidate who has accepted; this takes a seat
///
/// The application gains `employeeId` a moment later, when the employee service has answered. Or it gains
/// `awaitsHr`, where HR must first decide on the hire.
#[utoipa::path(
    post,
    path = "/api/applications/{id}/hire",
    request_body = Option<Hire>,
    responses((status = 200, body = api::Application))
)]
async fn hire(PathId(id): PathId<Application>, Command(unit, body): Command<Hire>) -> Answer {
    let hiring = Hiring {
        work_email: body.work_email.map(Into::into),
        employee_id: body.employee_id.map(EmployeeId::from_uuid),
        terms: HireTerms {
            start_date: body.start_date.map(Into::into),
            manager_id: body.manager_id.map(EmployeeId::from_uuid),
            new_employee: body.new_employee.unwrap_or_default(),
            defer_move: body.defer_move.unwrap_or(true),
        },
        hired_at: unit.now(),
    };

    let mut locked = LockedHire::lock(&unit, id).await?;
    let LockedHire {
        application,
        opening,
    } = &mut locked;
    let candidate = unit.get::<Candidate>(application.candidate_id).await?;

    application.apply(|application| application.hire(candidate, opening, hiring))?;
    opening.apply(Opening::take_seat)?;
    require_no_other_seat(&unit, application).await?;

    locked.save(&unit).await?;
    unit.updated(locked.application).await
}

/// Take a hire back, and free its seat
///
/// An employment that has not begun ends. Someone who was here before gets their old job back, and a planned move is
/// cancelled. Someone who is at work stays employed.
#[utoipa::path(
    post,
    path = "/api/applications/{id}/rescind",
    request_body = Option<Rescission>,
    responses((status = 200, body = api::Application))
)]
async fn rescind(
    PathId(id): PathId<Application>,
    Command(unit, body): Command<Rescission>,
) -> Answer {
    let mut locked = LockedHire::lock(&unit, id).await?;
    let reason = body.reason.map(Into::into);
    Application::rescind(&mut locked.application, &mut locked.opening, reason)?;

    locked.save(&unit).await?;
    unit.updated(locked.application).await
}
