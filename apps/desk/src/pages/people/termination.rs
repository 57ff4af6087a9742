//! Terminating someone, and voiding their record. Both forms first show what else they affect.

use api_types::{
    assets::{Asset, AssetRequest, AssetRequestStatus},
    common::Page,
    employees::{Employee, EmployeeStatus, Plan, PlanStatus, StatusList},
};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{employment::may_not_have_started, planning::employee_to_change, plans::describe_plan};
use crate::{
    context::RequestContext,
    form::{Field, FieldKind, Form, field, people::reference_by_id, required_choice, take_field},
    input::{PathParams, RequestInput},
    lookup::Named,
    response::{EarlyResponse, PageResult, redirect_with_success},
    view::parts::or_missing,
    words::{self, number},
};

// The values of the field `when`.
const NOW: &str = "now";

const END_OF_DAY: &str = "endOfDay";
const NEVER_STARTED: &str = "neverStarted";

const REPORTS_SHOWN: usize = 20;

fn section(title: &str, lines: &[Markup], empty_text: &str, consequence: &str) -> Markup {
    html! {
        h2 { (title) }
        @if lines.is_empty() {
            p { (empty_text) }
        } @else {
            p { (consequence) }
            ul {
                @for line in lines {
                    li { (line) }
                }
            }
        }
    }
}

fn reports_section(reports: &Page<Employee>) -> Markup {
    let mut lines: Vec<_> = reports
        .items
        .iter()
        .map(|report| html! { (report.name()) })
        .collect();

    let total = reports.total.unwrap_or_default();
    let not_shown = total.saturating_sub(lines.len() as u64);
    if not_shown > 0 {
        lines.push(html! { "and " (number(not_shown)) " more" });
    }

    section(
        "Reports",
        &lines,
        "Nobody reports to them.",
        "These get another manager:",
    )
}

fn equipment_section(assets: &[Asset], consequence: &str) -> Markup {
    let lines: Vec<_> = assets
        .iter()
        .map(|asset| html! { (asset.name) " (" (asset.tag) ")" })
        .collect();
    section("Equipment", &lines, "They hold nothing.", consequence)
}

fn requests_section(requests: &[AssetRequest]) -> Markup {
    if requests.is_empty() {
        return html! {};
    }
    let lines: Vec<_> = requests
        .iter()
        .map(|request| html! { (request.category) })
        .collect();
    section("Requests", &lines, "", "These are turned down:")
}

fn plans_section(plans: &[Plan]) -> Markup {
    let mut lines = Vec::new();
    for plan in plans {
        lines.push(html! {
            (describe_plan(plan, None)) ", on " (words::day(plan.effective_on))
        });
    }
    let consequence = "Those that still wait by then are cancelled:";
    section("Plans", &lines, "Nothing is planned.", consequence)
}

/// Their reports, equipment, requests and plans. `equipment_consequence` says what becomes of what
/// they hold.
async fn affected(context: &RequestContext, id: Uuid, equipment_consequence: &str) -> Markup {
    let not_terminated = StatusList(vec![
        EmployeeStatus::Onboarding,
        EmployeeStatus::Active,
        EmployeeStatus::OnLeave,
        EmployeeStatus::Offboarding,
    ]);

    let reports_query = json!({
        "managerId": id,
        "status": not_terminated,
        "limit": REPORTS_SHOWN,
        "total": true,
    });

    let requests_query = json!({ "employeeId": id, "status": AssetRequestStatus::Pending });
    let plans_query = json!({ "employeeId": id, "status": PlanStatus::Planned });

    let employees = context.employees();
    let assets = context.assets();
    let (reports, held, requests, plans) = tokio::join!(
        employees.list::<Employee>("employees", reports_query),
        assets.all::<Asset>("assets", json!({ "holderId": id })),
        assets.all::<AssetRequest>("asset-requests", requests_query),
        employees.all::<Plan>("plans", plans_query),
    );

    html! {
        (or_missing(&reports, reports_section))
        (or_missing(&held, |held| equipment_section(held, equipment_consequence)))
        (requests_section(&requests.unwrap_or_default()))
        (or_missing(&plans, |plans| plans_section(plans)))
    }
}

fn when_field(context: &RequestContext, employee: &Employee) -> Field {
    let options: &[_] = if employee.status == EmployeeStatus::Onboarding {
        &[
            (NEVER_STARTED, "Now: they will not come"),
            (END_OF_DAY, "At the end of a day: a fixed term"),
        ]
    } else if may_not_have_started(context, employee) {
        &[
            (NOW, "Now"),
            (END_OF_DAY, "At the end of a day"),
            (NEVER_STARTED, "They never started"),
        ]
    } else {
        &[(NOW, "Now"), (END_OF_DAY, "At the end of a day")]
    };

    let when = required_choice("when", "The employment ends", options);
    match employee.last_day {
        Some(_) => when.value(END_OF_DAY),
        None => when,
    }
}

fn fields(context: &RequestContext, employee: &Employee, successor: &str) -> Vec<Field> {
    let mut fields = vec![
        when_field(context, employee),
        field("lastDay", "Last day", FieldKind::Date)
            .optional_value(employee.last_day)
            .hint(
                "They are employed until this day ends. With a past day, they have left at once.",
            ),
        field("successorId", "Successor", FieldKind::Person)
            .value(successor)
            .hint("Takes over their reports, who otherwise go to their manager."),
    ];

    if employee.status != EmployeeStatus::Onboarding {
        let label = "The last day is the end of a fixed term";
        let fixed_term = field("fixedTerm", label, FieldKind::Checkbox);
        fields.push(fixed_term.optional_value(employee.fixed_term.then_some(true)));
    }

    fields.push(field("reason", "Reason", FieldKind::Note).hint("Only HR sees it."));
    fields
}

/// Replaces the field `when` by the API's fields. If the choice and the last day disagree, the user
/// is asked.
fn resolve_when(form: &Form, employee: &Employee, body: &mut Value) -> Result<(), EarlyResponse> {
    let when = take_field(body, "when").unwrap_or_default();
    let last_day = take_field(body, "lastDay");

    match when.as_str() {
        Some(END_OF_DAY) => {
            let Some(last_day) = last_day else {
                return Err(form.field_error("lastDay", "is required for the end of a day"));
            };
            // Days are written year first, so they compare as texts.
            if employee.status == EmployeeStatus::Onboarding
                && let Some(start) = employee.start_date
                && last_day.as_str() < Some(&start.to_string())
            {
                let message = format!("is before their start, on {}", words::day(start));
                return Err(form.field_error("lastDay", &message));
            }
            body["lastDay"] = last_day;
        }
        Some(choice @ (NOW | NEVER_STARTED)) => {
            // The stored last day is in the field from the start, and is no contradiction.
            if last_day.is_some_and(|day| day != json!(employee.last_day)) {
                let message = "is only for the end of a day; choose that, or leave this blank";
                return Err(form.field_error("lastDay", message));
            }
            body["neverStarted"] = json!(choice == NEVER_STARTED);
            body["fixedTerm"] = json!(false);
        }
        _ => return Err(form.field_error("when", "must be one of the choices")),
    }

    Ok(())
}

pub async fn terminate(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let employee = employee_to_change(&context, id).await?;
    let (intro, successor) = tokio::join!(
        affected(&context, id, "This is due back by their last day:"),
        reference_by_id(&context, employee.successor_id)
    );

    let title = format!("End the employment of {}", employee.name());
    let button = match employee.last_day {
        Some(_) => "Move the last day",
        None => "Terminate",
    };
    let page_url = employee.page_url();
    let form = Form::new(&context, &input, title, button, &page_url)
        .intro(intro)
        .with(fields(&context, &employee, &successor?))
        .on_version(employee.version)
        .dangerous();

    let mut body = form.read().await?;
    resolve_when(&form, &employee, &mut body)?;

    let path = format!("employees/{id}/terminate");
    let changed: Employee = form.post(context.employees(), &path, &body).await?;
    let outcome = match changed.last_day {
        Some(day) if changed.status != EmployeeStatus::Terminated => {
            format!("They are employed until the end of {}.", words::day(day))
        }
        _ => "The employment has ended.".to_owned(),
    };

    let flash = format!("The termination is recorded. {outcome}");
    Ok(redirect_with_success(&page_url, flash))
}

pub async fn void(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let employee = employee_to_change(&context, id).await?;
    let affected = affected(&context, id, "IT must check this in or transfer it first:").await;
    let intro = html! {
        p {
            "This is for a record that should never have existed, such as a person who was entered "
            "twice. It leaves every list and report, also for past days, and its number and email "
            "addresses become free. "
            strong { "It cannot be undone." }
            " For someone who has worked here, use Terminate."
        }
        (affected)
    };

    let title = format!("Void the record of {}", employee.name());
    let page_url = employee.page_url();
    Form::new(&context, &input, title, "Void the record", &page_url)
        .intro(intro)
        .with([field("reason", "Reason", FieldKind::Note).required()])
        .on_version(employee.version)
        .dangerous()
        .submit(context.employees(), &format!("employees/{id}/void"))
        .await?;

    Ok(redirect_with_success(&page_url, "The record is voided."))
}
