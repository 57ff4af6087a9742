//! How an employment starts, and how it goes on after all.

use client::records::Employee;
use uuid::Uuid;

use crate::{
    entry::Entry,
    form::{Form, Kind, field},
    lookup::Named,
    outcome::{At, Outcome, done},
    rights::Right,
    trouble::Trouble,
    visit::Visit,
};

/// Whether their start is to come, or so recent that the employee service lets it be postponed.
pub fn may_not_have_come(visit: &Visit, employee: &Employee) -> bool {
    employee.status == "Onboarding"
        || employee
            .start_date
            .is_some_and(|start| (visit.today() - start).num_days() <= 30)
}

pub async fn step(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let employee: Employee = visit.employees().get(&format!("employees/{id}")).await?;
    let name = employee.name();
    let page = employee.page();
    let form = |title: String, button: &str, intro: &str| {
        Form::new(&visit, &entry, title, button, &page).intro(intro)
    };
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
                "The termination is undone, and the same employment goes on with no gap and no last day. Their reports come \
                 back, unless they were moved since, and so do their plans whose day has not passed.",
            )
            .with([field("reason", "Reason", Kind::Note)]),
            "They are reinstated.",
        ),
        "rehire" => (
            form(
                format!("Rehire {name}"),
                "Rehire",
                "A new employment begins, under the same number and with a new starter kit. If they never left, \
                 reinstate them instead.",
            )
            .with([field("startDate", "Start date", Kind::Date).required()]),
            "They are rehired.",
        ),
        _ => return Err(Trouble::not_found().into()),
    };
    form.on_version(employee.version)
        .submit(visit.employees(), &format!("employees/{id}/{step}"))
        .await?;
    Ok(done(&page, news))
}
