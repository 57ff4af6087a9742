//! Erasing an employee, the proof of it, and their own data.

use axum::Json;
use serde::Serialize;
use service_host::{
    Answer, EraseCommand, Erasure, ErasureRequest, PathId, PrivacyReader, Problem, Routes, Trail,
};
use unit_of_work::TenantScope;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::{
        erasure::include_candidate,
        held_hire,
        hires::hires_of,
        past::{self, Employment},
        plan,
    },
    domain::{Employee, Plan},
    erasing,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(erase))
        .routes(routes!(erasure))
        .routes(routes!(personal_data))
}

/// Erase a leaver's personal data in every service, for good
///
/// They must be Terminated and cleared, or voided. The candidate who became them is erased too. Asking again changes
/// nothing, unless the proof is stuck: then the erasure is announced again.
#[utoipa::path(post, path = "/api/employees/{id}/erase", request_body = ErasureRequest, responses((status = 200, body = Employee)), extensions(("x-privacy" = json!(true))))]
async fn erase(PathId(id): PathId<Employee>, EraseCommand(unit, reason): EraseCommand) -> Answer {
    let employee = erasing::on_request(&unit, id, &reason).await?;
    unit.updated(employee).await
}

/// Show which consumers have handled an employee's erasure, and that of the candidate who became them
#[utoipa::path(get, path = "/api/employees/{id}/erasure", responses((status = 200, body = Erasure)), extensions(("x-privacy" = json!(true))))]
async fn erasure(
    reader: PrivacyReader,
    PathId(id): PathId<Employee>,
) -> Result<Json<Erasure>, Problem> {
    let employee = reader.get::<Employee>(id).await?;
    let mut proof = reader.proof(id).await?;
    let waits_for_application = include_candidate(&*reader, &employee, &mut proof).await?;
    Ok(Json(Erasure {
        waits_for_application,
        ..service_host::erasure_from(proof)
    }))
}

#[derive(Serialize, ToSchema)]
struct EmployeeData {
    employee: Employee,
    employments: Vec<Employment>,
    plans: Vec<Plan>,
    #[serde(flatten)]
    trail: Trail,
}

/// Give all that this service holds on an employee
#[utoipa::path(get, path = "/api/employees/{id}/personal-data", responses((status = 200, body = EmployeeData)), extensions(("x-privacy" = json!(true))))]
async fn personal_data(
    reader: PrivacyReader,
    PathId(id): PathId<Employee>,
) -> Result<Json<EmployeeData>, Problem> {
    let employee = reader.get::<Employee>(id).await?;
    let employments = past::employments(&*reader, id).await?;
    let mut plans = reader
        .rows(plan::Entity)
        .filter(plan::EMPLOYEE.is(id))
        .all()
        .await?;
    plans.sort_by_key(|plan| plan.id);
    let mut records = vec![id.uuid()];
    records.extend(plans.iter().map(|plan| plan.id.uuid()));
    records.extend(
        hires_of(&*reader, id)
            .await?
            .iter()
            .map(|hire| hire.application_id.uuid()),
    );
    let held_hires = reader
        .rows(held_hire::Entity)
        .filter(held_hire::EMPLOYEE.is(id))
        .ids()
        .await?;
    records.extend(held_hires.into_iter().map(|id| id.uuid()));
    let trail = reader.trail(records).await?;
    Ok(Json(EmployeeData {
        employee,
        employments,
        plans,
        trail,
    }))
}
