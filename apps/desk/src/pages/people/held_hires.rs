//! The hires that wait for HR, and HR's decision on each.

use api_types::employees::{Employee, EmployeeStatus, HeldHire, HeldJob, HoldReason};
use maud::{Markup, html};
use uuid::Uuid;

use super::{
    parts::{TABS, status_badges},
    planning::employee_to_change,
};
use crate::{
    context::RequestContext,
    error::PageError,
    form::{ActionForm, FieldKind, Form, field},
    input::{PathParams, RequestInput},
    lookup::{Lookup, Named},
    permission::Permission,
    response::{PageResult, redirect_with_success, redirect_with_warning, render},
    view::parts::{Action, heading, items, joined, listing, person, table, tabs},
    words::{self, full_name},
};

pub const PAGE: &str = "/people/held-hires";

const DECISIONS: [Action; 3] = [
    Action::new("confirm", "Confirm"),
    Action::new("separate", "Somebody else"),
    Action::new("decline", "Decline"),
];

fn candidate_name(job: &HeldJob) -> String {
    full_name(&job.first_name, job.last_name.as_deref())
}

fn hold_reason(held: &HeldHire, people: &Lookup<Employee>) -> Markup {
    let reason = match held.reason {
        HoldReason::TerminationScheduled => " had a last day when they were hired.",
        HoldReason::TerminatedAfterApplying => " was terminated after applying.",
        HoldReason::NameDiffers => " has the same email, but only one of the two names.",
    };
    html! { "The employee " (people.link(held.employee_id)) (reason) }
}

/// One held hire, with a button for each decision.
pub fn line(held: &HeldHire, people: &Lookup<Employee>) -> Markup {
    let Some(job) = &held.hire else {
        return html! {};
    };
    let subtitle = html! {
        "Hired as " (job.job_title) " from " (words::day(job.start_date)) ". "
        (hold_reason(held, people))
    };
    html! {
        (person(None, &candidate_name(job), subtitle))
        .actions {
            @for decision in DECISIONS {
                a.button.small href={ (PAGE) "/" (held.application_id) "/" (decision.slug) } {
                    (decision.label)
                }
            }
        }
    }
}

pub async fn list(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangePeople)?;

    let query = input.params_as_query(&["cursor"]);
    let page = context
        .employees()
        .list::<HeldHire>("held-hires", query)
        .await;
    let person_ids = items(&page).iter().map(|held| held.employee_id);
    let people = context.people(person_ids.collect()).await;

    let rows = listing(&input, &page, "No hire waits for HR.", &["Hire"], |held| {
        html! {
            td {
                .spread { (line(held, &people)) }
            }
        }
    });

    let body = html! {
        (heading("People", "", html! {}))
        (tabs(&input, &TABS))
        .card { (rows) }
    };

    Ok(render("Held hires", body))
}

fn comparison(job: &HeldJob, employee: &Employee) -> Markup {
    let rows = html! {
        tr {
            td {
                (candidate_name(job))
                small { (job.email) }
            }
            td {
                a href=(employee.page_url()) { (employee.name()) }
                " " (status_badges(employee))
                small { (joined([&employee.email, &employee.personal_email])) }
            }
        }
        tr {
            td {
                (joined([&Some(job.job_title.clone()), &job.department]))
                small { "From " (words::day(job.start_date)) }
            }
            td {
                (joined([&employee.job_title, &employee.department]))
                @if let Some(day) = employee.last_day {
                    small { "Last day " (words::day(day)) }
                }
            }
        }
    };

    table(&["The candidate", "The employee"], rows)
}

/// What confirming the hire would do to this employee as they are now.
fn effect_of_confirming(context: &RequestContext, job: &HeldJob, employee: &Employee) -> String {
    let name = employee.name();
    let start = words::day(job.start_date);
    let Some(last_day) = employee.last_day else {
        return format!("{name} takes this job on {start}, in place of their present one.");
    };

    let last = words::day(last_day);
    let has_left = employee.status == EmployeeStatus::Terminated;
    let overlaps = !employee.never_started && job.start_date <= last_day;
    let leaves_a_gap = (job.start_date - last_day).num_days() > 1;
    if employee.voided {
        format!(
            "The record of {name} was voided, so this hire cannot be confirmed. Choose Somebody \
             else, or Decline."
        )
    } else if has_left && overlaps {
        format!(
            "{name} left on {last}. They are rehired for this job, from the end of that employment."
        )
    } else if has_left {
        format!("{name} left on {last}. They are rehired, and start this job on {start}.")
    } else if leaves_a_gap && job.start_date > context.today() {
        format!("{name} leaves after {last}, as planned, and is rehired for this job on {start}.")
    } else {
        format!(
            "{name} stays: their last day, {last}, is cancelled. They take this job on {start}."
        )
    }
}

fn decision_form(
    context: &RequestContext,
    input: &RequestInput,
    job: &HeldJob,
    employee: &Employee,
    decision: &str,
) -> Option<ActionForm> {
    let candidate = candidate_name(job);
    let name = employee.name();
    let new_form = |button: &str, effect: &str| {
        let intro = html! {
            (comparison(job, employee))
            p {
                strong { (effect) }
            }
        };
        Form::new(
            context,
            input,
            format!("The hire of {candidate}"),
            button,
            "/",
        )
        .intro(intro)
        .with([field("reason", "Reason", FieldKind::Note).hint("Only HR sees it.")])
    };

    let action_form = match decision {
        "confirm" => {
            let effect = effect_of_confirming(context, job, employee);
            new_form("Confirm the hire", &effect).on_success("The hire is confirmed.")
        }
        "separate" => {
            let effect = format!("{candidate} becomes a new employee. Nothing changes for {name}.");
            new_form("Make a new employee", &effect).on_success("They are a new employee.")
        }
        "decline" => {
            let effect = format!(
                "The application is withdrawn, and its seat is free. The recruiter sees that HR \
                 declined it, but not why. Nothing changes for {name}."
            );
            new_form("Decline the hire", &effect).on_success("The hire is declined.")
        }
        _ => return None,
    };

    Some(action_form)
}

/// Shows and takes the form of one of the [`DECISIONS`].
pub async fn settle(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, decision)): PathParams<(Uuid, String)>,
) -> PageResult {
    context.require(Permission::ChangePeople)?;

    let api = context.employees();
    let held: HeldHire = api.get(&format!("held-hires/{id}")).await?;
    let Some(job) = &held.hire else {
        let status = held.status.as_str().to_lowercase();
        return Ok(redirect_with_warning(
            &format!("/people/{}", held.employee_id),
            format!("This hire is settled: it was {status}."),
        ));
    };

    let employee = employee_to_change(&context, held.employee_id).await?;

    // What confirming does depends on the employee, so the form is refused if their record has
    // changed.
    let ActionForm { form, flash } = decision_form(&context, &input, job, &employee, &decision)
        .ok_or_else(PageError::not_found)?;
    let form = form.on_version(employee.version);
    let body = form.read().await?;
    form.require_version()?;

    let path = format!("held-hires/{id}/{decision}");
    let settled: HeldHire = api
        .post(&path, &input.idempotency_key().to_string(), &body)
        .await
        .map_err(|error| form.call_error(error))?;
    let page_url = format!("/people/{}", settled.employee_id);
    Ok(redirect_with_success(&page_url, flash))
}
