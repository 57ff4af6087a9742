//! What the forms that change an employee share.

use api_types::employees::{Employee, Plan, PlanStatus};
use serde::Serialize;
use uuid::Uuid;

use crate::{
    api::ApiResult, context::RequestContext, form::Form, permission::Permission,
    response::EarlyResponse, words,
};

/// Fetches an employee for a user who may change them.
pub async fn employee_to_change(context: &RequestContext, id: Uuid) -> ApiResult<Employee> {
    context.require(Permission::ChangePeople)?;
    context.employees().get(&format!("employees/{id}")).await
}

pub async fn create_plan(
    context: &RequestContext,
    form: &Form,
    employee_id: Uuid,
    body: &impl Serialize,
) -> Result<Plan, EarlyResponse> {
    let path = format!("employees/{employee_id}/plans");
    form.post(context.employees(), &path, body).await
}

/// The flash message for a new plan, which is applied at once if its day has come.
pub fn plan_flash(plan: &Plan) -> String {
    let day = words::day(plan.effective_on);
    if plan.status == PlanStatus::Planned {
        format!("Planned for {day}.")
    } else {
        format!("Done. It counts from {day}.")
    }
}
