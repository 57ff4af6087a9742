//! A leave, which is one plan for its start and one for its end.

use api_types::{
    common::Empty,
    employees::{NewPlan, Plan, PlanAction, PlanStatus},
};
use axum::response::Response;
use chrono::NaiveDate;
use serde_json::{Value, json};
use uuid::Uuid;

use super::planning::{create_plan, employee_to_change, plan_flash};
use crate::{
    api::ApiResult,
    context::RequestContext,
    form::{FieldKind, Form, day_in, field},
    input::{PathParams, RequestInput},
    lookup::Named,
    response::{PageResult, redirect_with_success, redirect_with_warning},
    words::{self, explain},
};

/// The plan for the day in this field of the form, unless the field is blank.
fn leave_plan(action: PlanAction, body: &Value, field_name: &str) -> Option<NewPlan> {
    Some(NewPlan {
        action,
        effective_on: day_in(body, field_name)?,
        changes: None,
    })
}

pub async fn start(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let employee = employee_to_change(&context, id).await?;
    let title = format!("A leave for {}", employee.name());
    let page_url = employee.page_url();
    let form = Form::new(&context, &input, title, "Save the leave", &page_url).with([
        field("effectiveOn", "First day of leave", FieldKind::Date)
            .required()
            .value(context.today()),
        field("backOn", "First day back", FieldKind::Date)
            .hint("Leave it blank if it is not known."),
    ]);

    let body = form.read().await?;

    // Days are written year first, so they compare as texts.
    if body["backOn"].is_string() && body["backOn"].as_str() <= body["effectiveOn"].as_str() {
        return Err(form.field_error("backOn", "must be after the first day of leave"));
    }

    let start = leave_plan(PlanAction::StartLeave, &body, "effectiveOn");
    let plan = create_plan(&context, &form, id, &start).await?;

    if let Some(end) = leave_plan(PlanAction::EndLeave, &body, "backOn") {
        let path = format!("employees/{id}/plans");
        let key = input.idempotency_key_for("back");
        if let Err(error) = context.employees().post::<Value>(&path, &key, &end).await {
            if error.has_code("idempotency_key_reused") {
                return Err(form.call_error(error));
            }
            let flash = format!("The leave is saved, but not its end. {}", explain(&error));
            return Ok(redirect_with_warning(&page_url, flash));
        }
    }

    Ok(redirect_with_success(&page_url, plan_flash(&plan)))
}

pub async fn end(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let employee = employee_to_change(&context, id).await?;
    let title = format!("End the leave of {}", employee.name());
    let page_url = employee.page_url();
    let first_day_back = field("effectiveOn", "First day back", FieldKind::Date)
        .required()
        .value(context.today());
    let form = Form::new(&context, &input, title, "End the leave", &page_url)
        .intro("This replaces any end that was planned for it.")
        .with([first_day_back]);
    let body = form.read().await?;

    let end = leave_plan(PlanAction::EndLeave, &body, "effectiveOn");
    let plan = create_plan(&context, &form, id, &end).await?;
    Ok(drop_planned_end(&context, &plan, context.today(), plan_flash(&plan)).await)
}

/// Looks at the employee's next plan about a leave from `since` on, other than `changed`. If that
/// ends a leave, this cancels it and returns its day.
async fn cancel_next_end(
    context: &RequestContext,
    changed: &Plan,
    since: NaiveDate,
) -> ApiResult<Option<NaiveDate>> {
    let api = context.employees();
    let query = json!({
        "employeeId": changed.employee_id,
        "status": PlanStatus::Planned,
        "since": since,
    });

    let plans: Vec<Plan> = api.all("plans", query).await?;

    let next = plans
        .iter()
        .filter(|plan| plan.id != changed.id && plan.action != PlanAction::Update)
        .min_by_key(|plan| plan.effective_on);
    let Some(end) = next.filter(|plan| plan.action == PlanAction::EndLeave) else {
        return Ok(None);
    };

    let path = format!("plans/{}/cancel", end.id);
    let key = format!("{}-{}", changed.id, end.id);
    api.post::<Value>(&path, &key, &Empty {}).await?;
    Ok(Some(end.effective_on))
}

/// Cancels the planned end of a leave that was ended or cancelled, and leads to the person's page.
/// An end that was left behind would cut their next leave short.
pub async fn drop_planned_end(
    context: &RequestContext,
    changed: &Plan,
    since: NaiveDate,
    flash: String,
) -> Response {
    let page_url = format!("/people/{}", changed.employee_id);
    match cancel_next_end(context, changed, since).await {
        Ok(None) => redirect_with_success(&page_url, flash),
        Ok(Some(day)) => {
            let day = words::day(day);
            let text = format!("{flash} The return on {day} is no longer planned.");
            redirect_with_success(&page_url, text)
        }
        Err(error) => {
            let cause = explain(&error);
            let text = format!("{flash} Cancel any return that is still planned. {cause}");
            redirect_with_warning(&page_url, text)
        }
    }
}
