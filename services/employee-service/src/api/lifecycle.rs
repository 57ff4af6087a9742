//! The actions that move an employee from one status to another.

use std::time::Duration;

use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, PathId, Routes, Unit};
use unit_of_work::{
    Result, TenantScope,
    values::{Day, Note, Voiding},
};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::Context,
    domain::{Change, Employee, EmployeeId, Termination},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(activate))
        .routes(routes!(start_leave))
        .routes(routes!(end_leave))
        .routes(routes!(terminate))
        .routes(routes!(cancel_termination))
        .routes(routes!(postpone))
        .routes(routes!(reinstate))
        .routes(routes!(rehire))
        .routes(routes!(void))
}

/// Start an employment early; its start date becomes today
#[utoipa::path(post, path = "/api/employees/{id}/activate", responses((status = 200, body = Employee)))]
async fn activate(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    let today = unit.today();
    unit.act(id, |employee: &mut Employee| employee.activate(today))
        .await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"startDate": "2030-09-02"}))]
struct Postponement {
    /// A future day.
    start_date: Day,
}

/// Make someone who has not come Onboarding again, until a new start date
///
/// It works until 30 days after their start.
#[utoipa::path(post, path = "/api/employees/{id}/postpone", request_body = Postponement, responses((status = 200, body = Employee)))]
async fn postpone(
    PathId(id): PathId<Employee>,
    Command(unit, body): Command<Postponement>,
) -> Answer {
    let today = unit.today();
    unit.act(id, |employee: &mut Employee| {
        employee.postpone(body.start_date.0, today)
    })
    .await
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
    /// Today or later schedules the termination, or moves its day. An earlier day, or none, ends the employment now.
    /// For a joiner, a day on or after their start makes a fixed term.
    last_day: Option<Day>,
    /// Kept in the history, for HR alone.
    #[garde(dive)]
    reason: Option<Note>,
    /// For someone who never turned up; ends the employment now.
    never_started: Option<bool>,
    /// Marks `lastDay` as the end of a fixed term.
    fixed_term: Option<bool>,
    /// Takes over the leaver's reports. If absent, or gone by then, the leaver's manager does.
    #[schema(value_type = Option<Uuid>)]
    successor_id: Option<EmployeeId>,
}

/// End an employment, now or after a last day
///
/// When it ends, their waiting plans are cancelled, and their reports go to another manager.
#[utoipa::path(post, path = "/api/employees/{id}/terminate", request_body = Option<Terminate>, responses((status = 200, body = Employee)))]
async fn terminate(
    PathId(id): PathId<Employee>,
    Command(unit, body): Command<Terminate>,
) -> Answer {
    let termination = Termination {
        last_day: body.last_day.map(Into::into),
        never_started: body.never_started.unwrap_or_default(),
        fixed_term: body.fixed_term.unwrap_or_default(),
        successor_id: body.successor_id,
        decided_at: unit.now(),
    };
    let today = unit.today();
    come_or_go(unit, id, body.successor_id, body.reason, |employee| {
        employee.terminate(termination, today)
    })
    .await
}

/// Runs a rule that may change who is in the org chart.
async fn come_or_go(
    unit: Unit,
    id: EmployeeId,
    successor_id: Option<EmployeeId>,
    reason: Option<Note>,
    rule: impl FnOnce(&mut Employee) -> Result<Change>,
) -> Answer {
    let context = Context(&unit);
    context.lock_org_chart().await?;
    let mut employee = unit.lock::<Employee>(id).await?;
    if let Some(successor_id) = successor_id {
        context.check_successor(id, successor_id).await?;
    }
    let before = Employee::clone(&employee);
    employee.apply(rule)?;
    employee.note(reason);
    context.save_transition(&mut employee, &before).await?;
    unit.updated(employee).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The wrong person was terminated"}))]
struct Reinstatement {
    /// Kept in the history, for HR alone.
    #[garde(dive)]
    reason: Option<Note>,
}

/// Undo a termination that has taken effect; the same employment goes on
///
/// Their reports come back, unless they were moved since. So do the cancelled plans whose day has not passed.
#[utoipa::path(post, path = "/api/employees/{id}/reinstate", request_body = Option<Reinstatement>, responses((status = 200, body = Employee)))]
async fn reinstate(
    PathId(id): PathId<Employee>,
    Command(unit, body): Command<Reinstatement>,
) -> Answer {
    let today = unit.today();
    come_or_go(unit, id, None, body.reason, |employee| {
        employee.reinstate(today)
    })
    .await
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
    come_or_go(unit, id, None, None, |employee| {
        employee.rehire(body.start_date.map(Into::into), today)
    })
    .await
}

/// A void cannot be undone, so the event of a check-out or a return that was made just before it
/// gets time to arrive.
const CUSTODY_NEWS_WAIT: Duration = Duration::from_millis(500);

/// Void a record that should never have existed
///
/// It leaves every list and report, and its number and addresses are free. This cannot be undone. It is refused while
/// they hold equipment.
#[utoipa::path(post, path = "/api/employees/{id}/void", request_body = Voiding, responses((status = 200, body = Employee)))]
async fn void(PathId(id): PathId<Employee>, Command(unit, body): Command<Voiding>) -> Answer {
    tokio::time::sleep(CUSTODY_NEWS_WAIT).await;
    let context = Context(&unit);
    context.lock_org_chart().await?;
    let mut employee = unit.lock::<Employee>(id).await?;
    let before = Employee::clone(&employee);
    let held_assets = context.count_assets_of(id).await?;
    // A subscriber that does not know `EmployeeVoided` learns all that it needs from the
    // `EmployeeUpdated` before it.
    employee.apply(|employee| employee.void(held_assets, unit.now(), unit.today()))?;
    employee.restate(Change::Voided, None)?;
    employee.note(Some(body.reason));
    context.save_transition(&mut employee, &before).await?;
    context.cancel_plans_of(&[&employee]).await?;
    context.void_past_employments(id).await?;
    unit.updated(employee).await
}
