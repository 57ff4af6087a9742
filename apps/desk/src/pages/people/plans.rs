//! Changes that have a day of their own.

use client::records::{Employee, Plan};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    TABS,
    leaves::drop_planned_end,
    planning::{employee, in_a_word, make},
};
use crate::{
    entry::Entry,
    form::{Form, Kind, field, text},
    lookup::{Named, Names},
    outcome::{At, Outcome, done, half_done, screen},
    rights::Right,
    trouble::Trouble,
    view::{
        parts::{badge, choice, heading, items, listing, tabs},
        timeline::value,
        words::{self, explain, label, plainly, sentence},
    },
    visit::Visit,
};

pub fn new_manager(plan: &Plan) -> Option<Uuid> {
    plan.changes
        .as_ref()?
        .get("managerId")?
        .as_str()?
        .parse()
        .ok()
}

pub fn plan_in_words(plan: &Plan, people: Option<&Names<Employee>>) -> Markup {
    html! {
        @if plan.return_confirmed_at_utc.is_some() { "Comes back. " }
        @match (plan.action.as_str(), &plan.changes) {
            ("StartLeave", _) => "Goes on leave",
            ("EndLeave", _) => "Comes back from leave",
            (_, Some(changes)) => @for (place, (field, new)) in changes.iter().enumerate() {
                @if place > 0 { "; " }
                @if field == "managerId" && people.is_none() {
                    "A new manager"
                } @else {
                    (label(field)) ": " (value(field, new, people))
                }
            },
            _ => "A change",
        }
    }
}

/// The ways to deal with a plan that failed.
pub fn mending(plan: &Plan) -> Markup {
    html! {
        @if plan.status == "Failed" { .actions {
            @if plan.action == "Update" {
                a.button.small href={ "/people/" (plan.employee_id) "/plan?instead=" (plan.id) } { "Put it right" }
            }
            a.button.small href={ "/people/plans/" (plan.id) "/dismiss" } { "Dismiss" }
        } }
    }
}

pub fn plan_line(plan: &Plan, people: &Names<Employee>) -> Markup {
    html! {
        div {
            (plan_in_words(plan, Some(people)))
            small {
                (words::day(plan.effective_on)) " " (badge(&plan.status)) @if let Some(reason) = &plan.reason {
                    " " (sentence(&plainly(reason)))
                }
            }
        }
        @if plan.status == "Planned" { a.button.small href={ "/people/plans/" (plan.id) "/cancel" } { "Cancel" } }
        (mending(plan))
    }
}

pub async fn list(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let status = Some(entry.asked("status"))
        .filter(|status| !status.is_empty())
        .unwrap_or("Planned");
    let page = visit
        .employees()
        .list::<Plan>(
            "plans",
            json!({ "status": status, "cursor": entry.asked("cursor") }),
        )
        .await;

    let people = visit
        .people(
            items(&page)
                .iter()
                .flat_map(|plan| [Some(plan.employee_id), new_manager(plan)])
                .flatten()
                .collect(),
        )
        .await;
    let rows = listing(
        &entry,
        &page,
        "There is no such plan. Plans are made on a person’s page.",
        &["Person", "Plan"],
        |plan| {
            html! {
                td { (people.link(plan.employee_id)) }
                td { .spread { (plan_line(plan, &people)) } }
            }
        },
    );
    let statuses = ["Planned", "Failed", "Applied", "Cancelled"].map(|status| (status, ""));
    Ok(screen(
        "Plans",
        html! {
            (heading("People", "", html! {}))
            (tabs(&entry, &TABS))
            .card {
                form.filters action=(entry.path) { (choice(&entry, "status", "Status", &statuses)) button { "Show" } }
                (rows)
            }
        },
    ))
}

pub async fn change(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let employee = employee(&visit, id).await?;
    let now = |value: &Option<String>| {
        value
            .as_ref()
            .map(|value| format!("Now: {value}"))
            .unwrap_or_default()
    };
    let form = Form::new(
        &visit,
        &entry,
        format!("Plan a change for {}", employee.name()),
        "Plan the change",
        &employee.page(),
    )
    .intro("Fill in only what changes. With a day that has come, it applies at once and corrects the past.")
    .with([
        field("effectiveOn", "From", Kind::Date).required(),
        text("changes.jobTitle", "Job title").hint(now(&employee.job_title)),
        text("changes.department", "Department").hint(now(&employee.department)),
        field("changes.managerId", "Manager", Kind::Person),
        text("changes.lastName", "Last name").hint(now(&employee.last_name)),
        field("changes.email", "Work email", Kind::Email).hint(now(&employee.email)),
    ]);
    let mut body = form.read().await?;
    if body["changes"].is_null() {
        return Err(form.refuse(
            "changes.jobTitle",
            "fill in this or another thing that changes",
        ));
    }
    body["action"] = json!("Update");
    let news = in_a_word(&make(&form, &visit, id, &body).await?);
    if let Some(failed) = entry.asked_id("instead") {
        let dismissal = visit
            .employees()
            .post::<Value>(
                &format!("plans/{failed}/dismiss"),
                &format!("{}-instead", entry.once()),
                &json!({}),
            )
            .await;
        if let Some(trouble) = dismissal
            .err()
            .filter(|trouble| !trouble.is("illegal_transition"))
        {
            return Ok(half_done(
                &employee.page(),
                format!(
                    "{news} The failed plan is still listed. {}",
                    explain(&trouble)
                ),
            ));
        }
    }
    Ok(done(&employee.page(), news))
}

/// Cancels a plan that waits, or dismisses one that failed.
pub async fn close(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let plan: Plan = visit.employees().get(&format!("plans/{id}")).await?;
    let page = format!("/people/{}", plan.employee_id);
    let path = format!("plans/{id}/{step}");
    let form = |title: &str, more: &str| {
        let intro = html! { (plan_in_words(&plan, None)) ", on " (words::day(plan.effective_on)) ". " (more) };
        Form::new(&visit, &entry, title, title, &page).intro(intro)
    };
    match step.as_str() {
        "dismiss" => {
            form(
                "Dismiss the failed plan",
                "It is then no longer shown as something to do.",
            )
            .submit(visit.employees(), &path)
            .await?;
            Ok(done(&page, "The failed plan is dismissed."))
        }
        "cancel" => {
            let is_a_leave = plan.action == "StartLeave";
            let form = form(
                "Cancel the plan",
                if is_a_leave {
                    "That leave’s planned end goes with it."
                } else {
                    ""
                },
            );
            form.with([field("reason", "Reason", Kind::Note)])
                .submit(visit.employees(), &path)
                .await?;
            let news = "The plan is cancelled.".to_owned();
            Ok(if is_a_leave {
                drop_planned_end(&visit, &plan, plan.effective_on, news).await
            } else {
                done(&page, news)
            })
        }
        _ => Err(Trouble::not_found().into()),
    }
}
