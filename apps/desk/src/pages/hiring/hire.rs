//! The hire, and what the other services make of it.

use chrono::{TimeDelta, Utc};
use client::records::{Application, AssetRequest, Employee, Plan};
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use super::Case;
use crate::{
    entry::Entry,
    form::{Form, Kind, field},
    lookup::Named,
    outcome::{At, Outcome, done},
    pages::equipment::hand_over,
    rights::Right,
    view::{
        parts::{badge, card, live, missing},
        words,
    },
    visit::Visit,
};

/// For as long as this after the employee appears, the page looks out for their kit.
const KIT_WAIT: TimeDelta = TimeDelta::seconds(60);

pub async fn hire(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let case = Case::fetch(&visit, id).await?;
    let people = [
        field("managerId", "Manager", Kind::Person),
        field("employeeId", "They already are this employee", Kind::Person)
            .or_leaver()
            .hint("Only if their email does not show it."),
    ];
    let form = Form::new(&visit, &entry, format!("Hire {}", case.name()), "Hire", &case.page)
        .intro(format!(
            "As {}. They become an employee, and IT is asked for their kit. A former employee is rehired.{}",
            case.opening.title,
            if visit.may(Right::Directory) {
                ""
            } else {
                " HR sets their manager, since your roles do not show the staff."
            }
        ))
        .with([
            field("startDate", "Start date", Kind::Date)
                .required()
                .maybe(case.application.offer.as_ref().map(|offer| offer.start_date)),
            field("workEmail", "Work email", Kind::Email)
                .hint("For someone new; an employee keeps theirs. If it is blank or taken, HR gives them one later."),
        ])
        .with(people.into_iter().filter(|_| visit.may(Right::Directory)))
        .with([
            field("deferMove", "If they work here already, their new job waits for the start date", Kind::Tick)
                .value(true),
            field("newEmployee", "They are new here, even if an employee has the same email", Kind::Tick),
        ])
        .on_version(case.application.version);
    form.submit(visit.recruitment(), &format!("{}/hire", case.path))
        .await?;
    Ok(done(&case.page, format!("{} is hired.", case.name())))
}

fn line(is_done: bool, text: Markup) -> Markup {
    html! { li.done[is_done] { (text) } }
}

async fn employee_and_kit(visit: &Visit, application: &Application, id: Uuid) -> (Markup, bool) {
    let path = format!("employees/{id}");
    let theirs = json!({ "employeeId": id });
    let (employee, requests, plans) = tokio::join!(
        visit.employees().get::<Employee>(&path),
        visit
            .assets()
            .all::<AssetRequest>("asset-requests", theirs.clone()),
        visit.when(
            Right::ChangePeople,
            visit.employees().all::<Plan>("plans", theirs)
        ),
    );
    let planned_move = plans
        .iter()
        .flatten()
        .flatten()
        .find(|plan| plan.application_id == Some(application.id));
    let is_for_this_hire = |request: &&AssetRequest| {
        request.status == "Pending" || request.created_at_utc > application.created_at_utc
    };
    let kit: Vec<_> = requests.iter().flatten().filter(is_for_this_hire).collect();
    let is_awaited = kit.is_empty()
        && planned_move.is_none()
        && Utc::now() - application.updated_at_utc < KIT_WAIT;
    let lines = html! {
        @match &employee {
            Ok(employee) => (line(true, html! {
                div {
                    "Employee " a href=(employee.page()) { (employee.name()) }
                    small { @if !employee.erased { (employee.employee_number) } " " (badge(&employee.status)) }
                }
            })),
            Err(trouble) => (line(true, html! {
                div { a href={ "/people/" (id) } { "They have an employee’s record" } (missing(trouble)) }
            })),
        }
        @if let Some(plan) = planned_move {
            (line(true, html! {
                div { "Their move to the new job" small { (words::day(plan.effective_on)) " " (badge(&plan.status)) } }
            }))
        }
        @for request in &kit { (line(true, html! {
            div { (request.category) " requested" small { (badge(&request.status)) } }
            @if request.status == "Pending" { (hand_over(visit, request)) }
        })) }
        @match &requests {
            Err(trouble) => (line(false, missing(trouble))),
            Ok(_) if kit.is_empty() && planned_move.is_none() => (line(false, html! {
                @if is_awaited { "No kit has been requested so far" } @else { "No kit was requested for this hire" }
            })),
            Ok(_) => {}
        }
    };
    (lines, is_awaited)
}

/// It fills in by itself, as the events travel.
pub(super) async fn what_followed(visit: &Visit, application: &Application) -> Markup {
    if application.status != "Hired" {
        return html! {};
    }
    let (rest, is_changing) = match application.employee_id {
        None if application.never_started => (
            line(
                false,
                html! { "HR voided their record, so the seat is free" },
            ),
            false,
        ),
        None if application.awaits_hr => {
            let waits = html! { div { "Waiting for HR" small { "HR decides on this hire before it changes anything." } } };
            (line(false, waits), true)
        }
        None => (
            line(
                false,
                html! { "Waiting for the employee service to make their record" },
            ),
            true,
        ),
        Some(id) if visit.may(Right::Read) => employee_and_kit(visit, application, id).await,
        Some(_) => (
            line(
                true,
                html! { div { "They have an employee’s record" small { "HR and IT see it, and their kit." } } },
            ),
            false,
        ),
    };
    let start = application.hire.as_ref().and_then(|hire| hire.start_date);
    live(
        "followed",
        is_changing,
        card(
            "What followed",
            "",
            html! {
                ol.lines.progress aria-live="polite" {
                    (line(true, html! { div {
                        "Hired"
                        small {
                            @if application.never_started {
                                (badge("NeverStarted"))
                            } @else if let Some(start) = start {
                                "The job begins on " (words::day(start))
                            }
                        }
                    } }))
                    (rest)
                }
            },
        ),
    )
}
