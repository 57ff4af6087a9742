//! Plans, which are changes that have a day of their own.

use std::collections::BTreeMap;

use api_types::{
    common::Empty,
    employees::{Employee, EmployeePatch, Plan, PlanAction, PlanStatus},
};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    leaves::drop_planned_end,
    parts::TABS,
    planning::{create_plan, employee_to_change, plan_flash},
};
use crate::{
    api::ApiResult,
    context::RequestContext,
    error::PageError,
    form::{ActionForm, Field, FieldKind, Form, field, text},
    input::{PathParams, RequestInput},
    lookup::{Lookup, Named},
    permission::Permission,
    response::{PageResult, redirect_with_success, redirect_with_warning, render},
    view::{
        parts::{badge, filter_select, heading, items, listing, tabs},
        timeline::field_value,
    },
    words::{self, explain, label, sentence, without_api_terms},
};

pub fn new_manager(plan: &Plan) -> Option<Uuid> {
    plan.changes.as_ref()?.manager_id?
}

/// The fields that a plan sets, in the order of their names in the API.
fn describe_changes(changes: &EmployeePatch, people: Option<&Lookup<Employee>>) -> Markup {
    let fields: BTreeMap<String, Value> =
        serde_json::from_value(json!(changes)).unwrap_or_default();
    html! {
        @for (index, (name, value)) in fields.iter().enumerate() {
            @if index > 0 {
                "; "
            }
            @if name == "managerId" && people.is_none() {
                "A new manager"
            } @else {
                (label(name)) ": " (field_value(name, value, people))
            }
        }
    }
}

/// What a plan does. Without `people`, a new manager is not named.
pub fn describe_plan(plan: &Plan, people: Option<&Lookup<Employee>>) -> Markup {
    html! {
        @if plan.return_confirmed_at_utc.is_some() {
            "Comes back. "
        }
        @match (plan.action, &plan.changes) {
            (PlanAction::StartLeave, _) => "Goes on leave",
            (PlanAction::EndLeave, _) => "Comes back from leave",
            (PlanAction::Update, Some(changes)) => (describe_changes(changes, people)),
            (PlanAction::Update, None) => "A change",
        }
    }
}

/// The buttons that deal with a plan, if it has failed.
pub fn failed_plan_actions(plan: &Plan) -> Markup {
    html! {
        @if plan.status == PlanStatus::Failed {
            .actions {
                @if plan.action == PlanAction::Update {
                    a.button.small
                        href={ "/people/" (plan.employee_id) "/plan?instead=" (plan.id) }
                    {
                        "Put it right"
                    }
                }
                a.button.small href={ "/people/plans/" (plan.id) "/dismiss" } { "Dismiss" }
            }
        }
    }
}

pub fn plan_line(plan: &Plan, people: &Lookup<Employee>) -> Markup {
    html! {
        div {
            (describe_plan(plan, Some(people)))
            small {
                (words::day(plan.effective_on)) " " (badge(plan.status))
                @if let Some(reason) = &plan.reason {
                    " " (sentence(&without_api_terms(reason)))
                }
            }
        }
        @if plan.status == PlanStatus::Planned {
            a.button.small href={ "/people/plans/" (plan.id) "/cancel" } { "Cancel" }
        }
        (failed_plan_actions(plan))
    }
}

pub async fn list(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangePeople)?;

    let query = json!({
        "status": input.param_or("status", PlanStatus::Planned.as_str()),
        "cursor": input.param("cursor"),
    });
    let page = context.employees().list::<Plan>("plans", query).await;
    let mut person_ids = Vec::new();
    for plan in items(&page) {
        person_ids.push(plan.employee_id);
        person_ids.extend(new_manager(plan));
    }

    let people = context.people(person_ids).await;

    let empty_text = "There is no such plan. Plans are made on a person’s page.";
    let rows = listing(&input, &page, empty_text, &["Person", "Plan"], |plan| {
        html! {
            td { (people.link(plan.employee_id)) }
            td {
                .spread { (plan_line(plan, &people)) }
            }
        }
    });

    let statuses = [
        PlanStatus::Planned,
        PlanStatus::Failed,
        PlanStatus::Applied,
        PlanStatus::Cancelled,
    ]
    .map(|status| (status.as_str(), ""));

    let body = html! {
        (heading("People", "", html! {}))
        (tabs(&input, &TABS))
        .card {
            form.filters action=(input.path) {
                (filter_select(&input, "status", "Status", &statuses))
                button { "Show" }
            }
            (rows)
        }
    };

    Ok(render("Plans", body))
}

fn change_fields(employee: &Employee) -> [Field; 6] {
    let present = |value: &Option<String>| match value {
        Some(value) => format!("Now: {value}"),
        None => String::new(),
    };
    [
        field("effectiveOn", "From", FieldKind::Date).required(),
        text("changes.jobTitle", "Job title").hint(present(&employee.job_title)),
        text("changes.department", "Department").hint(present(&employee.department)),
        field("changes.managerId", "Manager", FieldKind::Person),
        text("changes.lastName", "Last name").hint(present(&employee.last_name)),
        field("changes.email", "Work email", FieldKind::Email).hint(present(&employee.email)),
    ]
}

/// Plans a change. The query's `instead` may name a failed plan that the new one replaces.
pub async fn change(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let employee = employee_to_change(&context, id).await?;
    let title = format!("Plan a change for {}", employee.name());
    let page_url = employee.page_url();
    let intro = "Fill in only what changes. With a day that has come, it applies at once and \
        corrects the past.";
    let form = Form::new(&context, &input, title, "Plan the change", &page_url)
        .intro(intro)
        .with(change_fields(&employee));

    let mut body = form.read().await?;
    if body["changes"].is_null() {
        let message = "fill in this or another thing that changes";
        return Err(form.field_error("changes.jobTitle", message));
    }

    body["action"] = json!(PlanAction::Update);
    let plan = create_plan(&context, &form, id, &body).await?;
    let flash = plan_flash(&plan);

    if let Some(failed_id) = input.id_param("instead") {
        let path = format!("plans/{failed_id}/dismiss");
        let key = input.idempotency_key_for("instead");
        let dismissal: ApiResult<Value> = context.employees().post(&path, &key, &Empty {}).await;
        // The transition is illegal if someone has dismissed that plan already.
        if let Err(error) = dismissal
            && !error.has_code("illegal_transition")
        {
            let text = format!(
                "{flash} The failed plan is still listed. {}",
                explain(&error)
            );
            return Ok(redirect_with_warning(&page_url, text));
        }
    }

    Ok(redirect_with_success(&page_url, flash))
}

/// Cancels a plan that waits, or dismisses one that failed.
pub async fn close(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, action)): PathParams<(Uuid, String)>,
) -> PageResult {
    context.require(Permission::ChangePeople)?;

    let plan: Plan = context.employees().get(&format!("plans/{id}")).await?;
    let page_url = format!("/people/{}", plan.employee_id);
    let cancels_a_leave = action == "cancel" && plan.action == PlanAction::StartLeave;

    let new_form = |title: &str, consequence: &str| {
        let intro = html! {
            (describe_plan(&plan, None)) ", on " (words::day(plan.effective_on)) ". " (consequence)
        };
        Form::new(&context, &input, title, title, &page_url).intro(intro)
    };

    let ActionForm { form, flash } = match action.as_str() {
        "dismiss" => {
            let consequence = "It is then no longer shown as something to do.";
            new_form("Dismiss the failed plan", consequence)
                .on_success("The failed plan is dismissed.")
        }
        "cancel" => {
            let consequence = if cancels_a_leave {
                "That leave’s planned end goes with it."
            } else {
                ""
            };
            new_form("Cancel the plan", consequence)
                .with([field("reason", "Reason", FieldKind::Note)])
                .on_success("The plan is cancelled.")
        }
        _ => return Err(PageError::not_found().into()),
    };

    let path = format!("plans/{id}/{action}");
    form.submit(context.employees(), &path).await?;

    if cancels_a_leave {
        return Ok(drop_planned_end(&context, &plan, plan.effective_on, flash.to_owned()).await);
    }

    Ok(redirect_with_success(&page_url, flash))
}
