//! How an employment starts, ends and goes on after all.

use client::records::Employee;
use uuid::Uuid;

use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, people::written_by_id},
    lookup::Named,
    outcome::{At, Outcome, done},
    rights::Right,
    trouble::Trouble,
    visit::Visit,
};

fn termination(employee: &Employee, successor: &str) -> Vec<Field> {
    let when = match employee.status.as_str() {
        "Onboarding" if !employee.fixed_term => "They are yet to start, and never will unless this is a fixed term.",
        _ => "They work until that day ends. With a past day, or none, they have left at once.",
    };
    vec![
        field("lastDay", "Last day", Kind::Date).maybe(employee.last_day).hint(when),
        field("successorId", "Successor", Kind::Person)
            .value(successor)
            .hint("Takes over their reports, who otherwise go to their manager."),
        field("fixedTerm", "This is the end of a fixed term", Kind::Tick).maybe(employee.fixed_term.then_some(true)),
        field("neverStarted", "They never started", Kind::Tick),
        field("reason", "Reason", Kind::Note).hint("Only HR sees it."),
    ]
}

pub async fn step(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let employee: Employee = visit.employees().get(&format!("employees/{id}")).await?;
    let (name, page) = (employee.name(), employee.page());
    let form = |title: String, button: &str, intro: &str| Form::new(&visit, &entry, title, button, &page).intro(intro);
    let (form, news) = match step.as_str() {
        "activate" => (
            form(format!("Let {name} start today"), "Start today", "Their start date becomes today."),
            "They have started.",
        ),
        "postpone" => (
            form(
                format!("Postpone the start of {name}"),
                "Postpone",
                "For someone who has not come. They are Onboarding until the new day.",
            )
            .with([field("startDate", "New start date", Kind::Date).required()]),
            "The start is postponed.",
        ),
        "terminate" => (
            form(
                format!("End the employment of {name}"),
                if employee.last_day.is_some() { "Move the last day" } else { "Terminate" },
                "Their equipment is due back by their last day.",
            )
            .with(termination(&employee, &written_by_id(&visit, employee.successor_id).await?))
            .grave(),
            "The termination is recorded.",
        ),
        "cancel-termination" => (
            form(
                format!("Keep {name} on"),
                "Cancel the termination",
                "Their last day is dropped, and their equipment is no longer due for it.",
            ),
            "The termination is cancelled.",
        ),
        "reinstate" => (
            form(
                format!("Reinstate {name}"),
                "Reinstate",
                "The termination is undone, and the same employment goes on with no gap.",
            )
            .with([field("reason", "Reason", Kind::Note)]),
            "They are reinstated.",
        ),
        "rehire" => (
            form(
                format!("Rehire {name}"),
                "Rehire",
                "A new employment begins, under the same number and with a new starter kit.",
            )
            .with([field("startDate", "Start date", Kind::Date).hint("Leave it blank for today.")]),
            "They are rehired.",
        ),
        _ => return Err(Trouble::not_found().into()),
    };
    form.on_version(employee.version).submit(visit.employees(), &format!("employees/{id}/{step}")).await?;
    Ok(done(&page, news))
}
