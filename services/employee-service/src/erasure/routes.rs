//! The routes for the role `privacy`.

use api_types::employees::{self as api, EmployeeData};
use axum::Json;
use service_host::{
    Answer, EraseCommand, Erasure, ErasureRequest, PathId, PrivacyReader, Problem, Routes,
};
use unit_of_work::TenantScope;
use utoipa_axum::routes;

use super::{erasing, queries::proof::include_candidate};
use crate::{
    employees::{model::Employee, queries::past},
    hires, plans,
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
#[utoipa::path(
    post,
    path = "/api/employees/{id}/erase",
    request_body = ErasureRequest,
    responses((status = 200, body = api::Employee)),
    extensions(("x-privacy" = json!(true)))
)]
async fn erase(PathId(id): PathId<Employee>, EraseCommand(unit, reason): EraseCommand) -> Answer {
    let employee = erasing::on_request(&unit, id, &reason).await?;
    unit.updated(employee).await
}

/// Show which consumers have handled an employee's erasure, and that of the candidate who became them
#[utoipa::path(
    get,
    path = "/api/employees/{id}/erasure",
    responses((status = 200, body = Erasure)),
    extensions(("x-privacy" = json!(true)))
)]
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

/// Give all that this service holds on an employee
#[utoipa::path(
    get,
    path = "/api/employees/{id}/personal-data",
    responses((status = 200, body = EmployeeData)),
    extensions(("x-privacy" = json!(true)))
)]
async fn personal_data(
    reader: PrivacyReader,
    PathId(id): PathId<Employee>,
) -> Result<Json<EmployeeData>, Problem> {
    let employee = reader.get::<Employee>(id).await?;
    let employments = past::employments(&*reader, id).await?;
    let mut plans = plans::queries::of(&*reader, id).all().await?;
    plans.sort_by_key(|plan| plan.id);
    let hire_records = hires::queries::records_of(&*reader, id).await?;
    let held_hire_ids = hires::queries::held_of(&*reader, id).ids().await?;

    let mut aggregates = vec![id.uuid()];
    aggregates.extend(plans.iter().map(|plan| plan.id.uuid()));
    aggregates.extend(hire_records.iter().map(|hire| hire.application_id.uuid()));
    aggregates.extend(held_hire_ids.iter().map(|id| id.uuid()));
    let trail = reader.trail(aggregates).await?;

    Ok(Json(EmployeeData {
        employee: employee.into(),
        employments,
        plans: plans.into_iter().map(api::Plan::from).collect(),
        trail,
    }))
}
