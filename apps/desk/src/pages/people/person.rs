//! A person's page: their job, their plans, their equipment and their timeline.

use api_types::{
    assets::{Asset, AssetRequestStatus},
    employees::{Employee, EmployeeStatus, Plan, PlanStatus},
};
use chrono::{TimeDelta, Utc};
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use super::{
    employment::may_not_have_started,
    history::PersonHistory,
    parts::status_badges,
    plans::{new_manager, plan_line},
};
use crate::{
    api::ApiResult,
    context::RequestContext,
    error::PageError,
    input::PathParams,
    lookup::{Lookup, Named},
    pages::equipment::{due_date, hand_over_link},
    permission::Permission,
    response::{PageResult, redirect, render},
    view::parts::{
        Action, LiveRegion, action_links, avatar, back, badge, card, definition, empty, joined,
        missing, or_missing,
    },
    words::{self, from_today},
};

/// Other services react to a change within this time, so the page keeps fetching itself that long.
const REACTION_TIME: TimeDelta = TimeDelta::seconds(15);

fn available_actions(context: &RequestContext, employee: &Employee) -> Vec<Action> {
    use EmployeeStatus::{Active, Offboarding, OnLeave, Onboarding, Terminated};

    if employee.erased || employee.voided {
        return Vec::new();
    }

    let status = employee.status;
    let is_in_fixed_term = status == Offboarding && employee.fixed_term && !employee.on_leave;
    let is_postponable = (matches!(status, Onboarding | Active) || is_in_fixed_term)
        && may_not_have_started(context, employee);

    let mut actions = vec![Action::new("edit", "Edit")];
    if status != Terminated {
        actions.push(Action::new("plan", "Plan a change"));
    }

    if status == Onboarding {
        actions.push(Action::new("activate", "Start today"));
    }

    if is_postponable {
        actions.push(Action::new("postpone", "Postpone the start"));
    }

    if matches!(status, Active | OnLeave | Offboarding) {
        if employee.on_leave {
            actions.push(Action::new("end-leave", "End the leave"));
        } else {
            actions.push(Action::new("start-leave", "Start a leave"));
        }
    }

    if status == Terminated {
        actions.push(Action::new("reinstate", "Reinstate"));
        actions.push(Action::new("rehire", "Rehire"));
    } else if employee.last_day.is_some() {
        actions.push(Action::new("terminate", "Move the last day"));
        actions.push(Action::new("cancel-termination", "Cancel the termination"));
    } else {
        actions.push(Action::new("terminate", "Terminate"));
    }

    actions.push(Action::new("void", "Void the record"));
    actions
}

fn profile_header(context: &RequestContext, name: &str, employee: Option<&Employee>) -> Markup {
    html! {
        .heading.profile {
            (avatar(name))
            div {
                h1 { (name) }
                @if let Some(employee) = employee {
                    p {
                        (joined([&employee.job_title, &employee.department])) " "
                        (status_badges(employee))
                    }
                }
            }
        }
        @if let Some(employee) = employee {
            .actions.toolbar {
                @if context.may(Permission::ChangePeople) {
                    (action_links(&employee.page_url(), &available_actions(context, employee)))
                }
                @if context.may(Permission::Privacy) {
                    (privacy_links(employee))
                }
            }
        }
    }
}

fn privacy_links(employee: &Employee) -> Markup {
    let privacy_url = format!("/privacy/employees/{}", employee.id);
    html! {
        @if employee.erased {
            a.button href=(privacy_url) { "Proof of erasure" }
        } @else {
            a.button href={ (privacy_url) "/data" } { "Download their data" }
            @if employee.equipment_cleared || employee.voided {
                a.button.danger href={ (privacy_url) "/erase" } { "Erase" }
            }
        }
    }
}

fn job_card(
    context: &RequestContext,
    employee: &ApiResult<Employee>,
    people: &Lookup<Employee>,
) -> Markup {
    let employee = match employee {
        Ok(employee) => employee,
        Err(error) => return card("Job", "", missing(error)),
    };

    let is_on_the_chart = !matches!(
        employee.status,
        EmployeeStatus::Onboarding | EmployeeStatus::Terminated
    );
    let chart_link = html! {
        @if is_on_the_chart {
            a href={ "/org?at=" (employee.id) } { "On the org chart" }
        }
    };

    let with_distance = |day| {
        html! {
            (words::day(day)) " "
            span.hint { "(" (from_today(day, context.today())) ")" }
        }
    };

    let last_day_label = if employee.fixed_term {
        "Fixed term ends"
    } else {
        "Last day"
    };

    let employment = (employee.employment > 1)
        .then(|| format!("Number {}, after a rehire", employee.employment));

    let body = html! {
        @if employee.erased {
            p.hint { "Their personal data has been erased." }
        }
        @if employee.voided {
            p.hint { "This record should never have existed. It is in no list or report." }
        }
        dl.facts {
            @if !employee.erased {
                (definition("Number", Some(&employee.employee_number)))
            }
            (definition("Job title", employee.job_title.as_ref()))
            (definition("Department", employee.department.as_ref()))
            (definition("Manager", employee.manager_id.map(|id| people.link(id))))
            (definition("Work email", employee.email.as_ref()))
            (definition("Personal email", employee.personal_email.as_ref()))
            (definition("Start date", employee.start_date.map(with_distance)))
            (definition(last_day_label, employee.last_day.map(with_distance)))
            (definition("Successor", employee.successor_id.map(|id| people.link(id))))
            (definition("Employment", employment))
            @for (name, value) in employee.custom_fields.iter().flatten() {
                (definition(name, Some(value)))
            }
        }
    };

    card("Job", chart_link, body)
}

/// The plans that wait or have failed, soonest first.
fn open_plans(plans: &[Plan], people: &Lookup<Employee>) -> Markup {
    let mut open: Vec<_> = plans
        .iter()
        .filter(|plan| matches!(plan.status, PlanStatus::Planned | PlanStatus::Failed))
        .collect();
    open.sort_by_key(|plan| plan.effective_on);
    html! {
        @if open.is_empty() {
            (empty("Nothing is planned."))
        }
        ul.lines {
            @for plan in open {
                li { (plan_line(plan, people)) }
            }
        }
    }
}

/// What they hold, what they have lost, and what they wait for.
fn equipment_list(context: &RequestContext, held: &[Asset], history: &PersonHistory) -> Markup {
    let pending: Vec<_> = history
        .requests
        .iter()
        .flatten()
        .filter(|request| request.status == AssetRequestStatus::Pending)
        .collect();

    html! {
        @if held.is_empty() && pending.is_empty() && history.losses().next().is_none() {
            (empty("They hold nothing, and wait for nothing."))
        }
        ul.lines {
            @for asset in held {
                li {
                    div {
                        a href={ "/equipment/" (asset.id) } { (asset.name) }
                        small { (asset.tag) " " (due_date(context, asset)) }
                    }
                    @if context.may(Permission::ChangeEquipment) {
                        a.button.small href={ "/equipment/" (asset.id) "/return" } { "Check in" }
                    }
                }
            }
            @for asset in history.losses() {
                li {
                    div {
                        a href={ "/equipment/" (asset.id) } { (asset.name) }
                        small {
                            (asset.tag) " · lost; they answer for it until it is found or retired"
                        }
                    }
                }
            }
            @for request in pending {
                li {
                    div {
                        (request.category) " " (badge(request.status))
                        small { (joined([&request.note])) }
                    }
                    (hand_over_link(context, request))
                }
            }
        }
    }
}

fn equipment_links(context: &RequestContext, employee: Option<&Employee>) -> Markup {
    html! {
        @if let Some(employee) = employee {
            @if employee.status != EmployeeStatus::Terminated && context.may(
                Permission::ChangeEquipment
            ) {
                a href={ "/equipment/requests/new?person=" (employee.id) } { "Request" }
                " · "
                a href={ "/equipment/check-out?person=" (employee.id) } { "Check out" }
            }
        }
    }
}

/// Whether another service is about to change what the page shows.
fn is_changing(
    employee: Option<&Employee>,
    held: &ApiResult<Vec<Asset>>,
    history: &PersonHistory,
) -> bool {
    let last_change = history.changes.iter().flatten().last();
    let was_just_changed =
        last_change.is_some_and(|change| Utc::now() - change.at_utc < REACTION_TIME);

    let owes_nothing = held.as_ref().is_ok_and(Vec::is_empty) && history.losses().next().is_none();
    let awaits_clearance = employee.is_some_and(|employee| {
        employee.status == EmployeeStatus::Terminated
            && !employee.equipment_cleared
            && !employee.voided
    });

    was_just_changed || (owes_nothing && awaits_clearance)
}

/// Leads a user who may not read employees to the page that their roles have for this person.
fn redirect_to_other_page(context: &RequestContext, id: Uuid) -> PageResult {
    if context.may(Permission::Privacy) {
        Ok(redirect(&format!("/privacy/employees/{id}")))
    } else if context.may(Permission::Directory) {
        Ok(redirect(&format!("/org?at={id}")))
    } else {
        Err(PageError::MissingPermission(Permission::Read).into())
    }
}

pub async fn page(context: RequestContext, PathParams(id): PathParams<Uuid>) -> PageResult {
    if !context.may(Permission::Read) {
        return redirect_to_other_page(&context, id);
    }

    let employees = context.employees();
    let assets = context.assets();
    let path = format!("employees/{id}");
    let plans = employees.all::<Plan>("plans", json!({ "employeeId": id }));
    let (fetched, plans, held, history) = tokio::join!(
        employees.get::<Employee>(&path),
        context.if_permitted(Permission::ChangePeople, plans),
        assets.all::<Asset>("assets", json!({ "holderId": id })),
        PersonHistory::fetch(&context, id),
    );

    // While the employee service is down, the page still shows what the other services have.
    if let Err(refusal @ PageError::Refused(_)) = fetched {
        return Err(refusal.into());
    }

    let employee = fetched.as_ref().ok();

    let mut person_ids = history.person_ids();
    if let Some(employee) = employee {
        person_ids.extend(employee.manager_id);
        person_ids.extend(employee.successor_id);
    }

    if let Some(Ok(plans)) = &plans {
        person_ids.extend(plans.iter().filter_map(new_manager));
    }

    let people = context.people(person_ids).await;

    let name = match employee {
        Some(employee) => employee.name(),
        None => people.name(id),
    };
    let equipment = or_missing(&held, |held| equipment_list(&context, held, &history));
    let region = LiveRegion {
        id: "person",
        is_changing: is_changing(employee, &held, &history),
        body: html! {
            (profile_header(&context, &name, employee))
            .columns {
                div {
                    (job_card(&context, &fetched, &people))
                    @if let Some(plans) = &plans {
                        (card("Plans", "", or_missing(plans, |plans| open_plans(plans, &people))))
                    }
                    (card("Equipment", equipment_links(&context, employee), equipment))
                }
                (card("Timeline", "", history.render(&context, &people)))
            }
        },
    };

    let body = html! {
        (back("/people", "People"))
        (region)
    };
    Ok(render(name, body))
}
