//! The hires that wait for HR, and HR's decision on each.

use client::records::{Employee, HeldHire, HeldJob};
use maud::{Markup, html};
use uuid::Uuid;

use super::{TABS, person::standing, planning::employee};
use crate::{
    entry::Entry,
    form::{Form, Kind, field},
    lookup::{Named, Names},
    outcome::{At, Outcome, done, half_done, screen},
    rights::Right,
    trouble::Trouble,
    view::{
        parts::{heading, items, joined, listing, person, table, tabs},
        words::{self, full_name},
    },
    visit::Visit,
};

pub const PAGE: &str = "/people/held-hires";

fn candidate_name(job: &HeldJob) -> String {
    full_name(&job.first_name, &job.last_name)
}

fn why(held: &HeldHire, people: &Names<Employee>) -> Markup {
    let employee = people.link(held.employee_id);
    html! {
        @match held.reason.as_str() {
            "TerminationScheduled" => { "The employee " (employee) " had a last day when they were hired." }
            "TerminatedAfterApplying" => { "The employee " (employee) " was terminated after applying." }
            _ => { "The employee " (employee) " has the same email, but only one of the two names." }
        }
    }
}

/// One held hire, with its three decisions.
pub fn line(held: &HeldHire, people: &Names<Employee>) -> Markup {
    let steps = [
        ("confirm", "Confirm"),
        ("separate", "Somebody else"),
        ("decline", "Decline"),
    ];
    html! {
        @if let Some(job) = &held.hire {
            (person(None, &candidate_name(job), html! {
                "Hired as " (job.job_title) " from " (words::day(job.start_date)) ". " (why(held, people))
            }))
            .actions { @for (step, name) in steps {
                a.button.small href={ (PAGE) "/" (held.application_id) "/" (step) } { (name) }
            } }
        }
    }
}

pub async fn list(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let page = visit
        .employees()
        .list::<HeldHire>("held-hires", entry.passed_on(&["cursor"]))
        .await;
    let people = visit
        .people(items(&page).iter().map(|held| held.employee_id).collect())
        .await;
    let rows = listing(&entry, &page, "No hire waits for HR.", &["Hire"], |held| {
        html! { td { .spread { (line(held, &people)) } } }
    });
    Ok(screen(
        "Held hires",
        html! { (heading("People", "", html! {})) (tabs(&entry, &TABS)) .card { (rows) } },
    ))
}

fn comparison(job: &HeldJob, employee: &Employee) -> Markup {
    let rows = html! {
        tr {
            td { (candidate_name(job)) small { (job.email) } }
            td {
                a href=(employee.page()) { (employee.name()) } " " (standing(employee))
                small { (joined([&employee.email, &employee.personal_email])) }
            }
        }
        tr {
            td { (joined([&Some(job.job_title.clone()), &job.department])) small { "From " (words::day(job.start_date)) } }
            td {
                (joined([&employee.job_title, &employee.department]))
                @if let Some(day) = employee.last_day { small { "Last day " (words::day(day)) } }
            }
        }
    };
    table(&["The candidate", "The employee"], rows)
}

/// What confirming does to this employee as they are now.
fn if_confirmed(visit: &Visit, job: &HeldJob, employee: &Employee) -> String {
    let name = employee.name();
    let start = words::day(job.start_date);
    let Some(last_day) = employee.last_day else {
        return format!("{name} takes this job on {start}, in place of their present one.");
    };
    let last = words::day(last_day);
    if employee.voided {
        format!(
            "The record of {name} was voided, so this hire cannot be confirmed. Choose Somebody else, or Decline."
        )
    } else if employee.status == "Terminated"
        && !employee.never_started
        && job.start_date <= last_day
    {
        format!(
            "{name} left on {last}. They are rehired for this job, from the end of that employment."
        )
    } else if employee.status == "Terminated" {
        format!("{name} left on {last}. They are rehired, and start this job on {start}.")
    } else if (job.start_date - last_day).num_days() > 1 && job.start_date > visit.today() {
        format!("{name} leaves after {last}, as planned, and is rehired for this job on {start}.")
    } else {
        format!(
            "{name} stays: their last day, {last}, is cancelled. They take this job on {start}."
        )
    }
}

pub async fn settle(visit: Visit, entry: Entry, At((id, step)): At<(Uuid, String)>) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let held: HeldHire = visit.employees().get(&format!("held-hires/{id}")).await?;
    let Some(job) = &held.hire else {
        let news = format!(
            "This hire is settled: it was {}.",
            held.status.to_lowercase()
        );
        return Ok(half_done(&format!("/people/{}", held.employee_id), news));
    };
    let employee = employee(&visit, held.employee_id).await?;
    let candidate = candidate_name(job);
    let (button, consequence, news) = match step.as_str() {
        "confirm" => (
            "Confirm the hire",
            if_confirmed(&visit, job, &employee),
            "The hire is confirmed.",
        ),
        "separate" => (
            "Make a new employee",
            format!(
                "{candidate} becomes a new employee. Nothing changes for {}.",
                employee.name()
            ),
            "They are a new employee.",
        ),
        "decline" => (
            "Decline the hire",
            format!(
                "The application is withdrawn, and its seat is free. The recruiter sees that HR declined it, but not why. \
                 Nothing changes for {}.",
                employee.name()
            ),
            "The hire is declined.",
        ),
        _ => return Err(Trouble::not_found().into()),
    };
    // What confirming does depends on the employee, so the form is held back if their record has
    // changed.
    let form = Form::new(
        &visit,
        &entry,
        format!("The hire of {candidate}"),
        button,
        "/",
    )
    .intro(html! { (comparison(job, &employee)) p { strong { (consequence) } } })
    .with([field("reason", "Reason", Kind::Note).hint("Only HR sees it.")])
    .on_version(employee.version);
    let body = form.read().await?;
    form.require_version()?;
    let path = format!("held-hires/{id}/{step}");
    let settled = visit
        .employees()
        .post::<HeldHire>(&path, &entry.once().to_string(), &body)
        .await;
    let settled = settled.map_err(|trouble| form.refused(trouble))?;
    Ok(done(&format!("/people/{}", settled.employee_id), news))
}
