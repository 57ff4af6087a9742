//! The actions on an employee.

use std::time::Duration;

use api_types::{
    employees::{self as api, Postponement, Rehire, Reinstatement, Terminate},
    values::{Note, Voiding},
};
use service_host::{Answer, Command, PathId, Routes, Unit};
use unit_of_work::{Result, TenantScope, Tracked};
use utoipa_axum::routes;

use super::{queries, transitions};
use crate::{
    custody,
    employees::{
        model::{Employee, EmployeeId},
        queries::{managers, org_chart},
        rules::{Change, Termination},
    },
};

/// A void cannot be undone, so the event of a check-out or a return that was made just before it
/// gets this long to arrive.
const CUSTODY_EVENT_WAIT: Duration = Duration::from_millis(500);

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
#[utoipa::path(
    post,
    path = "/api/employees/{id}/activate",
    responses((status = 200, body = api::Employee))
)]
async fn activate(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    let today = unit.today();
    let rule = |employee: &mut Employee| employee.activate(today);
    unit.act(id, rule).await
}

/// Make someone who has not come Onboarding again, until a new start date
///
/// It works until 30 days after their start.
#[utoipa::path(
    post,
    path = "/api/employees/{id}/postpone",
    request_body = Postponement,
    responses((status = 200, body = api::Employee))
)]
async fn postpone(
    PathId(id): PathId<Employee>,
    Command(unit, body): Command<Postponement>,
) -> Answer {
    let today = unit.today();
    let rule = |employee: &mut Employee| employee.postpone(body.start_date.into(), today);
    unit.act(id, rule).await
}

/// Start a leave
#[utoipa::path(
    post,
    path = "/api/employees/{id}/start-leave",
    responses((status = 200, body = api::Employee))
)]
async fn start_leave(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    unit.act(id, Employee::start_leave).await
}

/// End a leave
#[utoipa::path(
    post,
    path = "/api/employees/{id}/end-leave",
    responses((status = 200, body = api::Employee))
)]
async fn end_leave(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    unit.act(id, Employee::end_leave).await
}

/// End an employment, now or after a last day
///
/// When it ends, their waiting plans are cancelled, and their reports go to another manager.
#[utoipa::path(
    post,
    path = "/api/employees/{id}/terminate",
    request_body = Option<Terminate>,
    responses((status = 200, body = api::Employee))
)]
async fn terminate(
    PathId(id): PathId<Employee>,
    Command(unit, body): Command<Terminate>,
) -> Answer {
    let termination = Termination {
        last_day: body.last_day.map(Into::into),
        never_started: body.never_started.unwrap_or_default(),
        fixed_term: body.fixed_term.unwrap_or_default(),
        successor_id: body.successor_id.map(EmployeeId::from_uuid),
        decided_at: unit.now(),
    };

    let employee = lock_with_org_chart(&unit, id).await?;
    if let Some(successor_id) = termination.successor_id {
        managers::check_successor(&unit, id, successor_id).await?;
    }

    let today = unit.today();
    let rule = |employee: &mut Employee| employee.terminate(termination, today);
    apply_transition(unit, employee, rule, body.reason).await
}

/// Undo a termination that has taken effect; the same employment goes on
///
/// Their reports come back, unless they were moved since. So do the cancelled plans whose day has not passed.
#[utoipa::path(
    post,
    path = "/api/employees/{id}/reinstate",
    request_body = Option<Reinstatement>,
    responses((status = 200, body = api::Employee))
)]
async fn reinstate(
    PathId(id): PathId<Employee>,
    Command(unit, body): Command<Reinstatement>,
) -> Answer {
    let employee = lock_with_org_chart(&unit, id).await?;
    let today = unit.today();
    let rule = |employee: &mut Employee| employee.reinstate(today);
    apply_transition(unit, employee, rule, body.reason).await
}

/// Take a scheduled termination back
#[utoipa::path(
    post,
    path = "/api/employees/{id}/cancel-termination",
    responses((status = 200, body = api::Employee))
)]
async fn cancel_termination(PathId(id): PathId<Employee>, Command(unit, _): Command) -> Answer {
    unit.act(id, Employee::cancel_termination).await
}

/// Start a new employment for a leaver, under the same id and number
#[utoipa::path(
    post,
    path = "/api/employees/{id}/rehire",
    request_body = Option<Rehire>,
    responses((status = 200, body = api::Employee))
)]
async fn rehire(PathId(id): PathId<Employee>, Command(unit, body): Command<Rehire>) -> Answer {
    let employee = lock_with_org_chart(&unit, id).await?;
    let today = unit.today();
    let rule = |employee: &mut Employee| employee.rehire(body.start_date.map(Into::into), today);
    apply_transition(unit, employee, rule, None).await
}

/// Void a record that should never have existed
///
/// It leaves every list and report, and its number and addresses are free. This cannot be undone. It is refused while
/// they hold equipment.
#[utoipa::path(
    post,
    path = "/api/employees/{id}/void",
    request_body = Voiding,
    responses((status = 200, body = api::Employee))
)]
async fn void(PathId(id): PathId<Employee>, Command(unit, body): Command<Voiding>) -> Answer {
    tokio::time::sleep(CUSTODY_EVENT_WAIT).await;
    let mut employee = lock_with_org_chart(&unit, id).await?;
    let before = Employee::clone(&employee);
    let held_assets = custody::queries::count_assets_of(&unit, id).await?;

    // A subscriber that does not know `EmployeeVoided` learns all that it needs from the
    // `EmployeeUpdated` before it.
    employee.apply(|employee| employee.void(held_assets, unit.now(), unit.today()))?;
    employee.restate(Change::Voided, None)?;
    employee.note(Some(body.reason));

    transitions::save(&unit, &mut employee, &before).await?;
    // Someone who had left before may still have a plan that was to bring them back.
    transitions::cancel_plans_of(&unit, &[&employee]).await?;
    queries::void_past_employments(&unit, id).await?;
    unit.updated(employee).await
}

async fn lock_with_org_chart(unit: &Unit, id: EmployeeId) -> Result<Tracked<Employee>> {
    org_chart::lock(unit).await?;
    unit.lock(id).await
}

/// Runs a rule that may make someone leave or come back, and answers with their record.
async fn apply_transition(
    unit: Unit,
    mut employee: Tracked<Employee>,
    rule: impl FnOnce(&mut Employee) -> Result<Change>,
    reason: Option<Note>,
) -> Answer {
    let before = Employee::clone(&employee);
    employee.apply(rule)?;
    employee.note(reason);
    transitions::save(&unit, &mut employee, &before).await?;
    unit.updated(employee).await
}
