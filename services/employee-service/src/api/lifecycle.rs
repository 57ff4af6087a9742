//! The actions that move an employee from one status to another.

use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, PathId, Routes};
use unit_of_work::{
    TenantScope,
    values::{Day, Note},
};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::Context,
    domain::{Employee, Termination},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(activate))
        .routes(routes!(start_leave))
        .routes(routes!(end_leave))
        .routes(routes!(terminate))
        .routes(routes!(cancel_termination))
        .routes(routes!(rehire))
}

/// Start an employment before its start date
#[utoipa::path(post, path = "/api/employees/{id}/activate", responses((status = 200, body = Employee)))]
async fn activate(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    unit.act(id, Employee::activate).await
}

/// Start a leave
#[utoipa::path(post, path = "/api/employees/{id}/start-leave", responses((status = 200, body = Employee)))]
async fn start_leave(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    unit.act(id, Employee::start_leave).await
}

/// End a leave
#[utoipa::path(post, path = "/api/employees/{id}/end-leave", responses((status = 200, body = Employee)))]
async fn end_leave(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    unit.act(id, Employee::end_leave).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"lastDay": "2030-06-30", "reason": "Moving abroad"}))]
struct Terminate {
    /// Today or later schedules the termination. An earlier day, or none, ends the employment now.
    last_day: Option<Day>,
    /// Kept in the history, for HR alone.
    #[garde(dive)]
    reason: Option<Note>,
    /// For someone who never turned up; ends the employment now.
    never_started: Option<bool>,
}

/// End an employment, now or after a last day
#[utoipa::path(post, path = "/api/employees/{id}/terminate", request_body = Option<Terminate>, responses((status = 200, body = Employee)))]
async fn terminate(PathId(id): PathId<Employee>, Command(unit, body): Command<Terminate>) -> Answer {
    let context = Context(&unit);
    context.lock_org_chart().await?;
    let mut employee = unit.lock::<Employee>(id).await?;
    let (last_day, never_started) = (body.last_day.map(Into::into), body.never_started.unwrap_or_default());
    employee.apply(|employee| {
        employee.terminate(Termination { last_day, never_started, decided_at: unit.now() }, unit.today())
    })?;
    employee.note(body.reason);
    context.save_leaver(&mut employee).await?;
    unit.updated(employee).await
}

/// Take a scheduled termination back
#[utoipa::path(post, path = "/api/employees/{id}/cancel-termination", responses((status = 200, body = Employee)))]
async fn cancel_termination(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    unit.act(id, Employee::cancel_termination).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"startDate": "2030-09-02"}))]
struct Rehire {
    /// Today if absent.
    start_date: Option<Day>,
}

/// Start a new employment for a leaver, under the same id and number
#[utoipa::path(post, path = "/api/employees/{id}/rehire", request_body = Option<Rehire>, responses((status = 200, body = Employee)))]
async fn rehire(PathId(id): PathId<Employee>, Command(unit, body): Command<Rehire>) -> Answer {
    let today = unit.today();
    unit.act(id, |employee: &mut Employee| employee.rehire(body.start_date.map_or(today, Into::into), today)).await
}
