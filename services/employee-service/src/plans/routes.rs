//! Making, reading and cancelling plans.

use api_types::employees::{self as api, NewPlan, PlanCancellation, PlanFilter};
use service_host::{Answer, Command, Listing, Page, PathId, PrivateReader, Problem, Routes};
use unit_of_work::{TenantScope, Tracked};
use utoipa_axum::routes;

use super::{
    applying,
    model::{Action, Plan, PlanId},
    queries,
};
use crate::employees::{
    model::Employee,
    queries::{managers, org_chart},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create))
        .routes(routes!(list))
        .routes(routes!(show))
        .routes(routes!(cancel))
        .routes(routes!(dismiss))
}

/// Plan a change or a leave
///
/// One whose day has come is applied at once and counts from that day, or is refused as the change itself would be.
#[utoipa::path(
    post,
    path = "/api/employees/{id}/plans",
    request_body = NewPlan,
    responses((status = 201, body = api::Plan))
)]
async fn create(PathId(id): PathId<Employee>, Command(unit, new): Command<NewPlan>) -> Answer {
    org_chart::lock(&unit).await?;
    let mut employee = unit.lock::<Employee>(id).await?;

    let mut plan = Tracked::create(Plan::make(
        PlanId::fresh(),
        &employee,
        new.action.into(),
        new.effective_on.into(),
        new.changes,
    )?)?;
    if plan.action != Action::Update {
        let last_leave_day = queries::last_leave_day(&unit, id).await?;
        let waiting = queries::lock_waiting(&unit, id).await?;
        plan.require_leave_in_order(&employee, last_leave_day, &waiting)?;
    }

    if plan.effective_on <= unit.today() {
        applying::apply(&unit, &mut plan, &mut employee).await?;
    } else if let Some(manager_id) = plan.new_manager() {
        managers::check_for_plan(&unit, id, manager_id).await?;
    }
    unit.created("/api/plans", plan).await
}

/// List plans
#[utoipa::path(
    get,
    path = "/api/plans",
    params(PlanFilter),
    responses((status = 200, body = Page<api::Plan>)),
    extensions(("x-private" = json!(true)))
)]
async fn list(
    PrivateReader(reader): PrivateReader,
    listing: Listing<PlanFilter>,
) -> Result<Page<api::Plan>, Problem> {
    let query = queries::matching(&reader, &listing.filter);
    let page = reader.page(query, &listing).await?;
    Ok(page.map(api::Plan::from))
}

/// Show a plan
#[utoipa::path(
    get,
    path = "/api/plans/{id}",
    responses((status = 200, body = api::Plan)),
    extensions(("x-private" = json!(true)))
)]
async fn show(PrivateReader(reader): PrivateReader, PathId(id): PathId<Plan>) -> Answer {
    reader.show::<Plan>(id).await
}

/// Cancel a plan that still waits
#[utoipa::path(
    post,
    path = "/api/plans/{id}/cancel",
    request_body = Option<PlanCancellation>,
    responses((status = 200, body = api::Plan))
)]
async fn cancel(
    PathId(id): PathId<Plan>,
    Command(unit, body): Command<PlanCancellation>,
) -> Answer {
    let reason = body.reason.map(String::from);
    unit.act(id, |plan: &mut Plan| plan.cancel(reason)).await
}

/// Say that a Failed plan has been dealt with; it becomes Cancelled
#[utoipa::path(post, path = "/api/plans/{id}/dismiss", responses((status = 200, body = api::Plan)))]
async fn dismiss(PathId(id): PathId<Plan>, Command(unit, _): Command) -> Answer {
    unit.act(id, Plan::dismiss).await
}
