//! A person's page: their job, their plans, their equipment and their story.

use chrono::{TimeDelta, Utc};
use client::records::{Asset, Employee, Plan};
use maud::{Markup, html};
use serde_json::json;
use uuid::Uuid;

use super::{
    employment::may_not_have_come,
    plans::{new_manager, plan_line},
    story::Story,
};
use crate::{
    api::Got,
    lookup::{Named, Names},
    outcome::{At, Outcome, go_to, screen},
    pages::equipment::{due, hand_over},
    rights::Right,
    trouble::Trouble,
    view::{
        parts::{avatar, back, badge, card, empty, fact, joined, live, missing, or_missing},
        words::{self, from_today},
    },
    visit::Visit,
};

/// Other services answer a change within this time, so the page looks out for them.
const FRESH: TimeDelta = TimeDelta::seconds(15);

pub fn standing(employee: &Employee) -> Markup {
    html! {
        @if employee.erased {
            (badge("Erased"))
        } @else if employee.voided {
            (badge("Voided"))
        } @else if employee.never_started {
            (badge("NeverStarted"))
        } @else {
            (badge(&employee.status))
        }
        @if employee.on_leave && employee.status != "OnLeave" { " " (badge("OnLeave")) }
        @if employee.status == "Terminated" && !employee.erased && !employee.voided {
            " " (badge(if employee.equipment_cleared { "Cleared" } else { "NotCleared" }))
        }
    }
}

fn steps(visit: &Visit, employee: &Employee) -> Vec<(&'static str, &'static str)> {
    if employee.erased || employee.voided {
        return Vec::new();
    }
    let is = |statuses: &[&str]| statuses.contains(&employee.status.as_str());
    let has_left = is(&["Terminated"]);
    let is_here = !has_left;
    let is_at_work = is(&["Active", "OnLeave", "Offboarding"]);
    let has_a_term = is(&["Offboarding"]) && employee.fixed_term && !employee.on_leave;
    let is_postponable =
        (is(&["Onboarding", "Active"]) || has_a_term) && may_not_have_come(visit, employee);
    let is_leaving = is_here && employee.last_day.is_some();
    let steps = [
        ("edit", "Edit", true),
        ("plan", "Plan a change", is_here),
        ("activate", "Start today", is(&["Onboarding"])),
        ("postpone", "Postpone the start", is_postponable),
        (
            "start-leave",
            "Start a leave",
            is_at_work && !employee.on_leave,
        ),
        (
            "end-leave",
            "End the leave",
            is_at_work && employee.on_leave,
        ),
        (
            "terminate",
            if is_leaving {
                "Move the last day"
            } else {
                "Terminate"
            },
            is_here,
        ),
        ("cancel-termination", "Cancel the termination", is_leaving),
        ("reinstate", "Reinstate", has_left),
        ("rehire", "Rehire", has_left),
        ("void", "Void the record", true),
    ];
    steps
        .into_iter()
        .filter(|(.., applies)| *applies)
        .map(|(step, name, _)| (step, name))
        .collect()
}

fn job(visit: &Visit, employee: &Employee, people: &Names<Employee>) -> Markup {
    let dated = |day| html! { (words::day(day)) " " span.hint { "(" (from_today(day, visit.today())) ")" } };
    html! {
        @if employee.erased { p.hint { "Their personal data has been erased." } }
        @if employee.voided { p.hint { "This record should never have existed. It is in no list or report." } }
        dl.facts {
            (fact("Number", Some(&employee.employee_number).filter(|_| !employee.erased)))
            (fact("Job title", employee.job_title.as_ref()))
            (fact("Department", employee.department.as_ref()))
            (fact("Manager", employee.manager_id.map(|id| people.link(id))))
            (fact("Work email", employee.email.as_ref()))
            (fact("Personal email", employee.personal_email.as_ref()))
            (fact("Start date", employee.start_date.map(dated)))
            (fact(if employee.fixed_term { "Fixed term ends" } else { "Last day" }, employee.last_day.map(dated)))
            (fact("Successor", employee.successor_id.map(|id| people.link(id))))
            (fact("Employment", (employee.employment > 1).then(|| format!("Number {}, after a rehire", employee.employment))))
            @for (name, value) in &employee.custom_fields { (fact(name, Some(value))) }
        }
    }
}

fn equipment(visit: &Visit, held: &[Asset], story: &Story) -> Markup {
    let pending: Vec<_> = story
        .requests
        .iter()
        .flatten()
        .filter(|request| request.status == "Pending")
        .collect();
    html! {
        @if held.is_empty() && pending.is_empty() && story.losses().next().is_none() {
            (empty("They hold nothing, and wait for nothing."))
        }
        ul.lines {
            @for asset in held { li {
                div {
                    a href={ "/equipment/" (asset.id) } { (asset.name) } small { (asset.tag) " " (due(visit, asset)) }
                }
                @if visit.may(Right::ChangeEquipment) {
                    a.button.small href={ "/equipment/" (asset.id) "/return" } { "Check in" }
                }
            } }
            @for asset in story.losses() {
                li {
                    div {
                        a href={ "/equipment/" (asset.id) } { (asset.name) }
                        small { (asset.tag) " · lost; they answer for it until it is found or retired" }
                    }
                }
            }
            @for request in pending { li {
                div { (request.category) " " (badge("Pending")) small { (joined([&request.note])) } }
                (hand_over(visit, request))
            } }
        }
    }
}

fn top(visit: &Visit, id: Uuid, name: &str, employee: &Got<Employee>) -> Markup {
    html! {
        .heading.profile {
            (avatar(name))
            div {
                h1 { (name) }
                @if let Ok(employee) = employee {
                    p { (joined([&employee.job_title, &employee.department])) " " (standing(employee)) }
                }
            }
        }
        @if let Ok(employee) = employee {
            .actions.toolbar {
                @if visit.may(Right::ChangePeople) {
                    @for (step, name) in steps(visit, employee) { a.button href={ "/people/" (id) "/" (step) } { (name) } }
                }
                @if visit.may(Right::Privacy) {
                    @if employee.erased {
                        a.button href={ "/privacy/employees/" (id) } { "Proof of erasure" }
                    } @else {
                        a.button href={ "/privacy/employees/" (id) "/data" } { "Download their data" }
                        @if employee.equipment_cleared || employee.voided {
                            a.button.grave href={ "/privacy/employees/" (id) "/erase" } { "Erase" }
                        }
                    }
                }
            }
        }
    }
}

pub async fn page(visit: Visit, At(id): At<Uuid>) -> Outcome {
    match () {
        () if visit.may(Right::Read) => {}
        () if visit.may(Right::Privacy) => return Ok(go_to(&format!("/privacy/employees/{id}"))),
        () if visit.may(Right::Directory) => return Ok(go_to(&format!("/org?at={id}"))),
        () => return Err(Trouble::Lacks(Right::Read).into()),
    }
    let path = format!("employees/{id}");
    let (employee, plans, held, story) = tokio::join!(
        visit.employees().get::<Employee>(&path),
        visit.when(
            Right::ChangePeople,
            visit
                .employees()
                .all::<Plan>("plans", json!({ "employeeId": id }))
        ),
        visit
            .assets()
            .all::<Asset>("assets", json!({ "holderId": id })),
        Story::fetch(&visit, id),
    );
    if let Err(refusal @ Trouble::Refused(_)) = employee {
        return Err(refusal.into());
    }
    let planned = plans.iter().flatten().flatten().filter_map(new_manager);
    let named = employee
        .iter()
        .flat_map(|employee| [employee.manager_id, employee.successor_id])
        .flatten();
    let named = named.chain(planned).chain(story.people()).collect();
    let people = visit.people(named).await;

    let name = employee
        .as_ref()
        .map_or_else(|_| people.name(id), Named::name);
    let is_here = employee
        .as_ref()
        .is_ok_and(|employee| employee.status != "Terminated");
    let is_on_the_chart = is_here
        && employee
            .as_ref()
            .is_ok_and(|employee| employee.status != "Onboarding");
    let handing = html! {
        @if is_here && visit.may(Right::ChangeEquipment) {
            a href={ "/equipment/requests/new?person=" (id) } { "Request" }
            " · " a href={ "/equipment/check-out?person=" (id) } { "Check out" }
        }
    };
    let open_plans = |plans: &Vec<Plan>| {
        let mut open: Vec<_> = plans
            .iter()
            .filter(|plan| ["Planned", "Failed"].contains(&plan.status.as_str()))
            .collect();
        open.sort_by_key(|plan| plan.effective_on);
        html! {
            @if open.is_empty() { (empty("Nothing is planned.")) }
            ul.lines { @for plan in open { li { (plan_line(plan, &people)) } } }
        }
    };
    let body = html! {
        (top(&visit, id, &name, &employee))
        .columns {
            div {
                (card("Job", html! {
                    @if is_on_the_chart { a href={ "/org?at=" (id) } { "On the org chart" } }
                }, or_missing(&employee, |employee| job(&visit, employee, &people))))
                @if let Some(plans) = &plans { (card("Plans", "", or_missing(plans, open_plans))) }
                (card("Equipment", handing, held.as_ref().map_or_else(missing, |held| equipment(&visit, held, &story))))
            }
            (card("Timeline", "", story.show(&visit, &people)))
        }
    };
    let is_fresh = story
        .changes
        .iter()
        .flatten()
        .last()
        .is_some_and(|change| Utc::now() - change.at_utc < FRESH);
    let is_due_for_clearance = held.as_ref().is_ok_and(Vec::is_empty)
        && story.losses().next().is_none()
        && employee.as_ref().is_ok_and(|employee| {
            employee.status == "Terminated" && !employee.equipment_cleared && !employee.voided
        });
    Ok(screen(
        &name,
        html! { (back("/people", "People")) (live("person", is_fresh || is_due_for_clearance, body)) },
    ))
}
