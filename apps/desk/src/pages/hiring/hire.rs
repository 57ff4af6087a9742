//! The hire, and what the other services make of it.

use api_types::{
    assets::{AssetRequest, AssetRequestStatus},
    employees::{Employee, Plan},
    recruitment::{Application, ApplicationStatus},
};
use chrono::{TimeDelta, Utc};
use maud::{Markup, Render, html};
use serde_json::json;
use uuid::Uuid;

use super::details::ApplicationDetails;
use crate::{
    api::ApiResult,
    context::RequestContext,
    form::{Field, FieldKind, Form, field},
    input::{PathParams, RequestInput},
    lookup::Named,
    pages::equipment::hand_over_link,
    permission::Permission,
    response::{PageResult, redirect_with_success},
    view::parts::{LiveRegion, badge, card, missing},
    words,
};

/// For this long after the employee appears, the page waits for their kit to be requested.
const KIT_WAIT: TimeDelta = TimeDelta::seconds(60);

fn fields(context: &RequestContext, application: &Application) -> Vec<Field> {
    let offered_start = application.offer.as_ref().map(|offer| offer.start_date);
    let mut fields = vec![
        field("startDate", "Start date", FieldKind::Date)
            .required()
            .optional_value(offered_start),
        field("workEmail", "Work email", FieldKind::Email).hint(
            "For someone new; an employee keeps theirs. If it is blank or taken, HR gives them \
             one later.",
        ),
    ];

    if context.may(Permission::Directory) {
        let label = "They already are this employee";
        fields.extend([
            field("managerId", "Manager", FieldKind::Person),
            field("employeeId", label, FieldKind::Person)
                .allow_terminated()
                .hint("Only if their email does not show it."),
        ]);
    }

    let defer_label = "If they work here already, their new job waits for the start date";
    let new_label = "They are new here, even if an employee has the same email";
    fields.push(field("deferMove", defer_label, FieldKind::Checkbox).value(true));
    fields.push(field("newEmployee", new_label, FieldKind::Checkbox));
    fields
}

pub async fn hire(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let details = ApplicationDetails::fetch(&context, id).await?;
    let name = details.name();

    let mut intro = format!(
        "As {}. They become an employee, and IT is asked for their kit. A former employee is \
         rehired.",
        details.opening.title
    );

    if !context.may(Permission::Directory) {
        intro += " HR sets their manager, since your roles do not show the staff.";
    }

    let title = format!("Hire {name}");
    Form::new(&context, &input, title, "Hire", &details.page_url)
        .intro(intro)
        .with(fields(&context, &details.application))
        .on_version(details.application.version)
        .submit(context.recruitment(), &format!("{}/hire", details.api_path))
        .await?;

    Ok(redirect_with_success(
        &details.page_url,
        format!("{name} is hired."),
    ))
}

/// The lines that follow "Hired". Those with the class `done` are ticked.
struct Steps {
    lines: Markup,

    /// Whether more is expected soon.
    is_changing: bool,
}

fn employee_line(id: Uuid, employee: &ApiResult<Employee>) -> Markup {
    html! {
        li.done {
            div {
                @match employee {
                    Ok(employee) => {
                        "Employee "
                        a href=(employee.page_url()) { (employee.name()) }
                        small {
                            @if !employee.erased {
                                (employee.employee_number)
                            }
                            " " (badge(employee.status))
                        }
                    }
                    Err(error) => {
                        a href={ "/people/" (id) } { "They have an employee’s record" }
                        (missing(error))
                    }
                }
            }
        }
    }
}

async fn employee_and_kit(
    context: &RequestContext,
    application: &Application,
    employee_id: Uuid,
) -> Steps {
    let employees = context.employees();
    let assets = context.assets();
    let path = format!("employees/{employee_id}");
    let query = json!({ "employeeId": employee_id });
    let (employee, requests, plans) = tokio::join!(
        employees.get::<Employee>(&path),
        assets.all::<AssetRequest>("asset-requests", query.clone()),
        context.if_permitted(
            Permission::ChangePeople,
            employees.all::<Plan>("plans", query)
        ),
    );

    let plans = plans.and_then(Result::ok).unwrap_or_default();
    let planned_move = plans
        .iter()
        .find(|plan| plan.application_id == Some(application.id));

    // A former employee may have old requests, which are not for this hire.
    let kit: Vec<_> = requests
        .iter()
        .flatten()
        .filter(|request| {
            request.status == AssetRequestStatus::Pending
                || request.created_at_utc > application.created_at_utc
        })
        .collect();

    let lacks_kit = kit.is_empty() && planned_move.is_none();
    let is_changing = lacks_kit && Utc::now() - application.updated_at_utc < KIT_WAIT;

    let lines = html! {
        (employee_line(employee_id, &employee))
        @if let Some(plan) = planned_move {
            li.done {
                div {
                    "Their move to the new job"
                    small { (words::day(plan.effective_on)) " " (badge(plan.status)) }
                }
            }
        }
        @for request in &kit {
            li.done {
                div {
                    (request.category) " requested"
                    small { (badge(request.status)) }
                }
                @if request.status == AssetRequestStatus::Pending {
                    (hand_over_link(context, request))
                }
            }
        }
        @if let Err(error) = &requests {
            (open_step(missing(error)))
        } @else if is_changing {
            (open_step("No kit has been requested so far"))
        } @else if lacks_kit {
            (open_step("No kit was requested for this hire"))
        }
    };

    Steps { lines, is_changing }
}

/// A line that is not ticked.
fn open_step(text: impl Render) -> Markup {
    html! { li class="" { (text) } }
}

async fn steps(context: &RequestContext, application: &Application) -> Steps {
    match application.employee_id {
        Some(id) if context.may(Permission::Read) => {
            employee_and_kit(context, application, id).await
        }
        Some(_) => Steps {
            lines: html! {
                li.done {
                    div {
                        "They have an employee’s record"
                        small { "HR and IT see it, and their kit." }
                    }
                }
            },
            is_changing: false,
        },
        None if application.never_started => Steps {
            lines: open_step("HR voided their record, so the seat is free"),
            is_changing: false,
        },
        None if application.awaits_hr => Steps {
            lines: open_step(html! {
                div {
                    "Waiting for HR"
                    small { "HR decides on this hire before it changes anything." }
                }
            }),
            is_changing: true,
        },
        None => Steps {
            lines: open_step("Waiting for the employee service to make their record"),
            is_changing: true,
        },
    }
}

/// The card of a hired application that shows what has followed. It fills in by itself, as the
/// events reach the other services.
pub(super) async fn progress(context: &RequestContext, application: &Application) -> Markup {
    if application.status != ApplicationStatus::Hired {
        return html! {};
    }

    let steps = steps(context, application).await;
    let start_date = application.hire.as_ref().and_then(|hire| hire.start_date);
    let lines = html! {
        ol.lines.progress aria-live="polite" {
            li.done {
                div {
                    "Hired"
                    small {
                        @if application.never_started {
                            (badge("NeverStarted"))
                        } @else if let Some(day) = start_date {
                            "The job begins on " (words::day(day))
                        }
                    }
                }
            }
            (steps.lines)
        }
    };

    let region = LiveRegion {
        id: "followed",
        is_changing: steps.is_changing,
        body: card("What followed", "", lines),
    };

    region.render()
}
