//! Changes and leaves that have a day of their own.

use axum::http::Method;
use client::records::{Employee, Plan};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::TABS;
use crate::{
    entry::Entry,
    form::{Form, Kind, field, text},
    lookup::{Named, Names},
    outcome::{At, Outcome, Stop, done, half_done, screen},
    rights::Right,
    view::{
        parts::{badge, choice, heading, items, listing, tabs},
        timeline::value,
        words::{self, explain, label, plainly, sentence},
    },
    visit::Visit,
};

pub fn plan_in_words(plan: &Plan, people: Option<&Names<Employee>>) -> Markup {
    html! {
        @match (plan.action.as_str(), &plan.changes) {
            ("StartLeave", _) => "Goes on leave",
            ("EndLeave", _) => "Comes back from leave",
            (_, Some(changes)) => @for (place, (field, new)) in changes.iter().enumerate() {
                @if place > 0 { "; " }
                @if field == "managerId" && people.is_none() { "A new manager" } @else { (label(field)) ": " (value(field, new, people)) }
            },
            _ => "A change",
        }
    }
}

pub fn plan_line(plan: &Plan, people: &Names<Employee>) -> Markup {
    html! {
        div {
            (plan_in_words(plan, Some(people)))
            small { (words::day(plan.effective_on)) " " (badge(&plan.status)) @if let Some(reason) = &plan.reason { " " (sentence(&plainly(reason))) } }
        }
        @if plan.status == "Planned" { a.button.small href={ "/people/plans/" (plan.id) "/cancel" } { "Cancel" } }
    }
}

pub async fn list(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let status = Some(entry.asked("status")).filter(|status| !status.is_empty()).unwrap_or("Planned");
    let page =
        visit.employees().list::<Plan>("plans", json!({ "status": status, "cursor": entry.asked("cursor") })).await;
    let manager = |plan: &Plan| plan.changes.as_ref()?.get("managerId")?.as_str()?.parse().ok();
    let people = visit
        .people(items(&page).iter().flat_map(|plan| [Some(plan.employee_id), manager(plan)]).flatten().collect())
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
            .card { form.filters action=(entry.path) { (choice(&entry, "status", "Status", &statuses)) button { "Show" } } (rows) }
        },
    ))
}

async fn employee(visit: &Visit, id: Uuid) -> Result<Employee, Stop> {
    visit.require(Right::ChangePeople)?;
    Ok(visit.employees().get(&format!("employees/{id}")).await?)
}

async fn make(form: &Form, visit: &Visit, id: Uuid, body: &Value) -> Result<String, Stop> {
    let plan: Plan = form.send(visit.employees(), Method::POST, &format!("employees/{id}/plans"), body).await?;
    let day = words::day(plan.effective_on);
    Ok(if plan.status == "Planned" { format!("Planned for {day}.") } else { format!("Done. It counts from {day}.") })
}

pub async fn change(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let employee = employee(&visit, id).await?;
    let now = |value: &Option<String>| value.as_ref().map(|value| format!("Now: {value}")).unwrap_or_default();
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
        return Err(form.refuse("changes.jobTitle", "fill in this or another thing that changes"));
    }
    body["action"] = json!("Update");
    Ok(done(&employee.page(), make(&form, &visit, id, &body).await?))
}

pub async fn start_leave(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let employee = employee(&visit, id).await?;
    let form =
        Form::new(&visit, &entry, format!("A leave for {}", employee.name()), "Save the leave", &employee.page()).with(
            [
                field("effectiveOn", "First day of leave", Kind::Date).required().value(visit.today()),
                field("backOn", "First day back", Kind::Date).hint("Leave it blank if it is not known."),
            ],
        );
    let body = form.read().await?;
    if body["backOn"].as_str().is_some_and(|back| Some(back) <= body["effectiveOn"].as_str()) {
        return Err(form.refuse("backOn", "must be after the first day of leave"));
    }
    let news = make(&form, &visit, id, &json!({ "action": "StartLeave", "effectiveOn": body["effectiveOn"] })).await?;
    if body["backOn"].is_string() {
        let (end, key) =
            (json!({ "action": "EndLeave", "effectiveOn": body["backOn"] }), format!("{}-back", entry.once()));
        if let Err(trouble) = visit.employees().post::<Value>(&format!("employees/{id}/plans"), &key, &end).await {
            return Ok(half_done(
                &employee.page(),
                format!("The leave is saved, but not its end. {}", explain(&trouble)),
            ));
        }
    }
    Ok(done(&employee.page(), news))
}

pub async fn end_leave(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let employee = employee(&visit, id).await?;
    let form =
        Form::new(&visit, &entry, format!("End the leave of {}", employee.name()), "End the leave", &employee.page())
            .with([field("effectiveOn", "First day back", Kind::Date).required().value(visit.today())]);
    let body = json!({ "action": "EndLeave", "effectiveOn": form.read().await?["effectiveOn"] });
    Ok(done(&employee.page(), make(&form, &visit, id, &body).await?))
}

pub async fn cancel(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let plan: Plan = visit.employees().get(&format!("plans/{id}")).await?;
    let page = format!("/people/{}", plan.employee_id);
    let form = Form::new(&visit, &entry, "Cancel a plan", "Cancel the plan", &page)
        .intro(html! { (plan_in_words(&plan, None)) ", on " (words::day(plan.effective_on)) "." })
        .with([field("reason", "Reason", Kind::Note)]);
    form.submit(visit.employees(), &format!("plans/{id}/cancel")).await?;
    Ok(done(&page, "The plan is cancelled."))
}
