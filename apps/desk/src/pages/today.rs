//! Today: what needs someone's hand, each line with the way to do it.

use chrono::{Days, NaiveDate, Utc};
use client::records::{AssetRequest, Employee, HeldHire, OpenInterview, Outstanding, Page, Plan};
use maud::{Markup, html};
use serde_json::json;

use super::{
    equipment::{hand_over, owed},
    people::{held_hires, mending, plan_in_words},
    sample,
};
use crate::{
    api::Got,
    lookup::{Named, Names, id_list},
    outcome::{Outcome, go_to, screen},
    rights::Right,
    view::{
        frame::sections,
        notices::message,
        parts::{card, empty, heading, items, joined, or_missing, person},
        words::{self, from_today, moment, number, plainly, sentence},
    },
    visit::Visit,
};

const LINES: usize = 6;
const SOON: Days = Days::new(30);

fn lines<T>(
    title: &str,
    page: &Got<Page<T>>,
    all: Option<&str>,
    if_none: &str,
    line: impl Fn(&T) -> Markup,
) -> Markup {
    let has_more = page.as_ref().is_ok_and(|page| page.next_cursor.is_some());
    let total = page
        .as_ref()
        .ok()
        .and_then(|page| page.total)
        .filter(|total| *total > 0);
    let aside = html! {
        @match (all.filter(|_| has_more), total) {
            (Some(all), _) => a href=(all) { "See all " (total.map(number).unwrap_or_default()) },
            (None, Some(total)) => (number(total)),
            (None, None) => {}
        }
    };
    card(
        title,
        aside,
        or_missing(page, |page| {
            html! {
                @if page.items.is_empty() {
                    (empty(if_none))
                } @else {
                    ul.lines { @for item in &page.items { li { (line(item)) } } }
                }
            }
        }),
    )
}

fn when(day: Option<NaiveDate>, today: NaiveDate) -> Markup {
    html! { @if let Some(day) = day { .when { (words::day(day)) small { (from_today(day, today)) } } } }
}

fn someone(people: &Names<Employee>, id: uuid::Uuid, beneath: Markup) -> Markup {
    person(Some(&format!("/people/{id}")), &people.name(id), beneath)
}

/// The cards on people and their equipment, and the one on plans.
async fn staff(visit: &Visit) -> (Markup, Markup) {
    let today = visit.today();
    let employees = visit.employees();
    let assets = visit.assets();
    let soon = today + SOON;
    let failed = json!({ "status": "Failed", "since": today - SOON, "limit": 50 });
    let first_held = json!({ "limit": LINES, "total": true });
    let (starters, leavers, mut requests, owing, plans, held) = tokio::join!(
        employees.list::<Employee>(
            "employees",
            json!({ "startsBy": soon, "limit": LINES, "total": true })
        ),
        employees.list::<Employee>(
            "employees",
            json!({ "leavesBy": soon, "limit": LINES, "total": true })
        ),
        assets.list::<AssetRequest>(
            "asset-requests",
            json!({ "status": "Pending", "limit": LINES, "total": true })
        ),
        assets.list::<Outstanding>("reports/outstanding", json!({ "limit": LINES })),
        visit.when(Right::ChangePeople, employees.list::<Plan>("plans", failed)),
        visit.when(
            Right::ChangePeople,
            employees.list::<HeldHire>("held-hires", first_held)
        ),
    );
    let named = items(&requests).iter().map(|request| request.employee_id);
    let named = named.chain(items(&owing).iter().map(|leaver| leaver.employee_id));
    let named = named.chain(plans.iter().flat_map(items).map(|plan| plan.employee_id));
    let named = named
        .chain(held.iter().flat_map(items).map(|held| held.employee_id))
        .collect();
    let theirs = json!({ "status": "Pending", "employeeIds": id_list(items(&starters).iter().map(|starter| starter.id)) });
    let waiting = async {
        if items(&starters).is_empty() {
            Ok(Vec::new())
        } else {
            assets.all::<AssetRequest>("asset-requests", theirs).await
        }
    };
    let (people, waiting) = tokio::join!(visit.people(named), waiting);
    if let Ok(requests) = &mut requests {
        requests.items.sort_by_key(|request| {
            people
                .get(request.employee_id)
                .and_then(|person| person.start_date)
        });
    }

    let starter = |starter: &Employee| {
        let lacks = waiting
            .iter()
            .flatten()
            .find(|request| request.employee_id == starter.id);
        html! {
            (person(Some(&starter.page()), &starter.name(), html! {
                (joined([&starter.job_title, &starter.department])) " "
                @if lacks.is_some() { span.badge.warning { "Kit not ready" } }
            }))
            (when(starter.start_date, today))
        }
    };
    let leaver = |leaver: &Employee| {
        html! {
            (person(Some(&leaver.page()), &leaver.name(), joined([&leaver.job_title, &leaver.department])))
            (when(leaver.last_day, today))
        }
    };
    let request = |request: &AssetRequest| {
        let starts = people
            .get(request.employee_id)
            .filter(|person| person.status == "Onboarding")
            .and_then(|person| person.start_date);
        html! {
            (someone(&people, request.employee_id, html! {
                (request.category) " · "
                @if let Some(day) = starts {
                    "starts " (from_today(day, today))
                } @else {
                    "asked for " (from_today(visit.day_of(request.created_at_utc), today))
                }
            }))
            (hand_over(visit, request))
        }
    };
    let debtor = |leaver: &Outstanding| {
        html! {
            (someone(&people, leaver.employee_id, html! {
                @if let Some(day) = leaver.last_day { "Left " (from_today(day, today)) }
            }))
            (owed(visit, &leaver.assets))
        }
    };
    let plan = |plan: &Plan| {
        html! {
            (someone(&people, plan.employee_id, html! {
                (plan_in_words(plan, None)) " · " (words::day(plan.effective_on)) ". " (sentence(&plainly(plan.reason.as_deref().unwrap_or("it was refused"))))
            }))
            (mending(plan))
        }
    };
    let cards = html! {
        @if let Some(held) = held.filter(|held| !items(held).is_empty()) {
            .urgent { (lines("Hires that wait for HR", &held, Some(held_hires::PAGE), "", |held| held_hires::line(held, &people))) }
        }
        (lines("Starting soon", &starters, Some(&format!("/people?startsBy={soon}")), "Nobody starts in the next 30 days.", starter))
        (lines("Leaving soon", &leavers, Some(&format!("/people?leavesBy={soon}")), "Nobody leaves in the next 30 days.", leaver))
        (lines("Kit not ready", &requests, Some("/equipment/requests"), "No request for equipment is waiting.", request))
        (lines("What leavers owe", &owing, Some("/equipment/owed"), "No leaver owes anything.", debtor))
    };
    let all = Some("/people/plans?status=Failed");
    let if_none = "No plan has failed in the last 30 days.";
    (
        cards,
        plans
            .as_ref()
            .map(|plans| lines("Failed plans", plans, all, if_none, plan))
            .unwrap_or_default(),
    )
}

async fn interviews(visit: &Visit) -> Markup {
    let page = visit
        .recruitment()
        .list::<OpenInterview>("interviews", json!({ "limit": LINES }))
        .await;
    let pairs = items(&page)
        .iter()
        .map(|interview| (interview.candidate_id, interview.opening_id))
        .collect();
    let (candidates, openings) = visit.applicants(pairs).await;
    lines(
        "Interviews",
        &page,
        Some("/hiring/interviews"),
        "No interview is booked.",
        |interview| {
            let path = format!("/hiring/applications/{}", interview.application_id);
            let beneath = format!(
                "{} · with {}",
                openings.name(interview.opening_id),
                interview.interviewer
            );
            html! {
                (person(Some(&path), &candidates.name(interview.candidate_id), beneath))
                .when {
                    (moment(interview.scheduled_at, visit.zone))
                    small {
                        @if interview.scheduled_at < Utc::now() {
                            a href={ (path) "/interviews/" (interview.id) "/complete" } { "Record how it went" }
                        } @else { (from_today(visit.day_of(interview.scheduled_at), visit.today())) }
                    }
                }
            }
        },
    )
}

fn without_a_role(visit: &Visit) -> Markup {
    message(
        "You have no role here",
        html! {
            p {
                "You are signed in, but none of your roles opens a page. Ask whoever runs StaffRelay for the one that you need."
            }
            @for warning in visit.session.iter().flat_map(|session| &session.warnings) {
                p.hint { (sentence(warning)) }
            }
        },
    )
}

pub async fn page(visit: Visit) -> Outcome {
    if !visit.may(Right::Reports) {
        let first = sections(&visit).next();
        return Ok(first.map_or_else(
            || screen("No role", without_a_role(&visit)),
            |section| go_to(section.path),
        ));
    }
    let (welcome, staff, interviews) = tokio::join!(
        sample::welcome(&visit),
        visit.when(Right::Read, staff(&visit)),
        visit.when(Right::Recruit, interviews(&visit))
    );
    let (staff, plans) = staff.unwrap_or_default();
    let actions = html! {
        @if visit.may(Right::ChangeEquipment) {
            a.button href="/equipment/check-out" { "Check out" } a.button href="/equipment/check-in" { "Check in" }
        }
        @if visit.may(Right::Recruit) { a.button href="/hiring/apply" { "Add a candidate" } }
        @if visit.may(Right::ChangePeople) { a.button.primary href="/people/new" { "Add a person" } }
    };
    Ok(screen(
        "Today",
        html! {
            (heading("Today", visit.today().format("%A, %-d %B %Y").to_string(), actions))
            (welcome)
            .cards { (staff) (interviews.unwrap_or_default()) (plans) }
        },
    ))
}
