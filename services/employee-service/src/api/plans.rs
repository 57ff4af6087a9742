//! Changes that are entered ahead.

use garde::Validate;
use sea_orm::{ColumnTrait, sea_query::Expr};
use serde::Deserialize;
use service_host::{Answer, Command, Listing, Page, PathId, PrivateReader, Problem, Routes};
use unit_of_work::{
    TenantScope, Tracked,
    values::{Day, Note},
};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    db::{
        Context,
        plan::{Column, EMPLOYEE, Entity},
    },
    domain::{Action, Details, Employee, EmployeeId, Plan, PlanId, PlanStatus},
    planning::carry_out,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create))
        .routes(routes!(list))
        .routes(routes!(show))
        .routes(routes!(cancel))
        .routes(routes!(dismiss))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"action": "Update", "effectiveOn": "2030-02-01", "changes": {"jobTitle": "Staff Engineer"}}))]
struct NewPlan {
    action: Action,
    effective_on: Day,
    /// For an `Update`.
    #[garde(dive)]
    changes: Option<Details>,
}

/// Plan a change or a leave
///
/// One whose day has come is applied at once and counts from that day, or is refused as the change itself would be.
#[utoipa::path(post, path = "/api/employees/{id}/plans", request_body = NewPlan, responses((status = 201, body = Plan)))]
async fn create(PathId(id): PathId<Employee>, Command(unit, new): Command<NewPlan>) -> Answer {
    let context = Context(&unit);
    context.lock_org_chart().await?;
    let mut employee = unit.lock::<Employee>(id).await?;
    let mut plan = Tracked::create(Plan::make(
        PlanId::fresh(),
        &employee,
        new.action,
        new.effective_on.0,
        new.changes,
    )?)?;
    if plan.action != Action::Update {
        plan.require_leave_in_order(
            &employee,
            context.last_leave_day(id).await?,
            &context.lock_plans(id).await?,
        )?;
    }
    if plan.effective_on <= unit.today() {
        carry_out(&unit, &mut plan, &mut employee).await?;
    } else if let Some(manager_id) = plan.new_manager() {
        context.check_future_manager(id, manager_id).await?;
    }
    unit.created("/api/plans", plan).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    #[param(value_type = Option<Uuid>)]
    employee_id: Option<EmployeeId>,
    status: Option<PlanStatus>,
    /// Those whose day is this one or an earlier one.
    #[param(value_type = Option<String>, format = Date)]
    until: Option<Day>,
    /// Those whose day is this one or a later one.
    #[param(value_type = Option<String>, format = Date)]
    since: Option<Day>,
}

/// List plans
#[utoipa::path(get, path = "/api/plans", params(Filter), responses((status = 200, body = Page<Plan>)), extensions(("x-private" = json!(true))))]
async fn list(
    PrivateReader(reader): PrivateReader,
    listing: Listing<Filter>,
) -> Result<Page<Plan>, Problem> {
    let Filter {
        employee_id,
        status,
        until,
        since,
    } = listing.filter;
    let query = reader
        .rows(Entity)
        .filter(Expr::cust(
            "NOT (SELECT voided FROM employees WHERE id = employee_id)",
        ))
        .filter_if(employee_id, |id| EMPLOYEE.is(id))
        .filter_if(status, |status| Column::Status.eq(status))
        .filter_if(since, |since| Column::EffectiveOn.gte(since.0))
        .filter_if(until, |until| Column::EffectiveOn.lte(until.0));
    reader.page(query, &listing).await
}

/// Show a plan
#[utoipa::path(get, path = "/api/plans/{id}", responses((status = 200, body = Plan)), extensions(("x-private" = json!(true))))]
async fn show(PrivateReader(reader): PrivateReader, PathId(id): PathId<Plan>) -> Answer {
    reader.show::<Plan>(id).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "The move is off"}))]
struct PlanCancellation {
    #[garde(dive)]
    reason: Option<Note>,
}

/// Cancel a plan that still waits
#[utoipa::path(post, path = "/api/plans/{id}/cancel", request_body = Option<PlanCancellation>, responses((status = 200, body = Plan)))]
async fn cancel(
    PathId(id): PathId<Plan>,
    Command(unit, body): Command<PlanCancellation>,
) -> Answer {
    unit.act(id, |plan: &mut Plan| {
        plan.cancel(body.reason.map(Into::into))
    })
    .await
}

/// Say that a Failed plan has been dealt with; it becomes Cancelled
#[utoipa::path(post, path = "/api/plans/{id}/dismiss", responses((status = 200, body = Plan)))]
async fn dismiss(PathId(id): PathId<Plan>, Command(unit, _): Command) -> Answer {
    unit.act(id, Plan::dismiss).await
}
