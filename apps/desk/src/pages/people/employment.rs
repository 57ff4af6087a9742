//! Starting an employment, postponing it, and taking it up again after a termination.

use api_types::employees::{Employee, EmployeeStatus};
use chrono::NaiveDate;
use uuid::Uuid;

use super::planning::employee_to_change;
use crate::{
    context::RequestContext,
    error::PageError,
    form::{ActionForm, FieldKind, Form, field},
    input::{PathParams, RequestInput},
    lookup::Named,
    response::{PageResult, redirect_with_success},
};

/// For this many days after a start, the employee service lets it be postponed.
const POSTPONABLE_DAYS: i64 = 30;

/// Whether their start is still to come, or so recent that they may not have shown up.
pub fn may_not_have_started(context: &RequestContext, employee: &Employee) -> bool {
    let is_recent = |start: NaiveDate| (context.today() - start).num_days() <= POSTPONABLE_DAYS;
    employee.status == EmployeeStatus::Onboarding || employee.start_date.is_some_and(is_recent)
}

fn action_form(
    context: &RequestContext,
    input: &RequestInput,
    employee: &Employee,
    action: &str,
) -> Option<ActionForm> {
    let name = employee.name();
    let page_url = employee.page_url();
    let new_form =
        |title: String, button: &str| Form::new(context, input, title, button, &page_url);

    let action_form = match action {
        "activate" => new_form(format!("Let {name} start today"), "Start today")
            .intro("Their start date becomes today.")
            .on_success("They have started."),
        "postpone" => new_form(format!("Postpone the start of {name}"), "Postpone")
            .intro("For someone who has not come. They are Onboarding until the new day.")
            .with([field("startDate", "New start date", FieldKind::Date).required()])
            .on_success("The start is postponed."),
        "cancel-termination" => new_form(format!("Keep {name} on"), "Cancel the termination")
            .intro("Their last day is dropped, and their equipment is no longer due for it.")
            .on_success("The termination is cancelled."),
        "reinstate" => new_form(format!("Reinstate {name}"), "Reinstate")
            .intro(
                "The termination is undone, and the same employment goes on with no gap and no \
                 last day. Their reports come back, unless they were moved since, and so do their \
                 plans whose day has not passed.",
            )
            .with([field("reason", "Reason", FieldKind::Note)])
            .on_success("They are reinstated."),
        "rehire" => new_form(format!("Rehire {name}"), "Rehire")
            .intro(
                "A new employment begins, under the same number and with a new starter kit. If \
                 they never left, reinstate them instead.",
            )
            .with([field("startDate", "Start date", FieldKind::Date).required()])
            .on_success("They are rehired."),
        _ => return None,
    };

    Some(action_form)
}

/// Shows and takes the form of an action, which has the same name in the desk and in the API.
pub async fn perform(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, action)): PathParams<(Uuid, String)>,
) -> PageResult {
    let employee = employee_to_change(&context, id).await?;
    let ActionForm { form, flash } =
        action_form(&context, &input, &employee, &action).ok_or_else(PageError::not_found)?;

    form.on_version(employee.version)
        .submit(context.employees(), &format!("employees/{id}/{action}"))
        .await?;
    Ok(redirect_with_success(&employee.page_url(), flash))
}
