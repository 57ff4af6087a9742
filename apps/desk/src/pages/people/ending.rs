//! Terminating someone, and voiding their record. Both first show what else they affect.

use axum::http::Method;
use client::records::{Asset, AssetRequest, Employee, Plan};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{employment::may_not_have_come, plan_in_words, planning::employee};
use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, open_choice, people::written_by_id},
    lookup::Named,
    outcome::{At, Outcome, Stop, done},
    view::{
        parts::or_missing,
        words::{self, number},
    },
    visit::Visit,
};

const NOW: &str = "now";
const END_OF_DAY: &str = "endOfDay";
const NEVER_STARTED: &str = "neverStarted";
const REPORTS_SHOWN: usize = 20;

fn part(title: &str, lines: Vec<Markup>, if_none: &str, consequence: &str) -> Markup {
    html! {
        h2 { (title) }
        @if lines.is_empty() {
            p { (if_none) }
        } @else {
            p { (consequence) }
            ul { @for line in lines { li { (line) } } }
        }
    }
}

/// Their reports, equipment and plans. `of_equipment` says what becomes of what they hold.
async fn affected(visit: &Visit, id: Uuid, of_equipment: &str) -> Markup {
    let staff = "Onboarding,Active,OnLeave,Offboarding";
    let under_them =
        json!({ "managerId": id, "status": staff, "limit": REPORTS_SHOWN, "total": true });
    let (reports, held, requests, plans) = tokio::join!(
        visit.employees().list::<Employee>("employees", under_them),
        visit
            .assets()
            .all::<Asset>("assets", json!({ "holderId": id })),
        visit.assets().all::<AssetRequest>(
            "asset-requests",
            json!({ "employeeId": id, "status": "Pending" })
        ),
        visit
            .employees()
            .all::<Plan>("plans", json!({ "employeeId": id, "status": "Planned" })),
    );
    html! {
        (or_missing(&reports, |reports| {
            let mut lines = Vec::from_iter(reports.items.iter().map(|report| html! { (report.name()) }));
            let more = reports.total.unwrap_or_default().saturating_sub(lines.len() as u64);
            lines.extend((more > 0).then(|| html! { "and " (number(more)) " more" }));
            part("Reports", lines, "Nobody reports to them.", "These get another manager:")
        }))
        (or_missing(&held, |held| {
            let lines = held.iter().map(|asset| html! { (asset.name) " (" (asset.tag) ")" }).collect();
            part("Equipment", lines, "They hold nothing.", of_equipment)
        }))
        @if let Some(requests) = requests.ok().filter(|requests| !requests.is_empty()) {
            @let lines = requests.iter().map(|request| html! { (request.category) }).collect();
            (part("Requests", lines, "", "These are turned down:"))
        }
        (or_missing(&plans, |plans| {
            let line = |plan: &Plan| html! { (plan_in_words(plan, None)) ", on " (words::day(plan.effective_on)) };
            part("Plans", plans.iter().map(line).collect(), "Nothing is planned.", "Those that still wait by then are cancelled:")
        }))
    }
}

fn when_field(visit: &Visit, employee: &Employee) -> Field {
    let options: &[_] = if employee.status == "Onboarding" {
        &[
            (NEVER_STARTED, "Now: they will not come"),
            (END_OF_DAY, "At the end of a day: a fixed term"),
        ]
    } else if may_not_have_come(visit, employee) {
        &[
            (NOW, "Now"),
            (END_OF_DAY, "At the end of a day"),
            (NEVER_STARTED, "They never started"),
        ]
    } else {
        &[(NOW, "Now"), (END_OF_DAY, "At the end of a day")]
    };
    open_choice("when", "The employment ends", options).maybe(employee.last_day.map(|_| END_OF_DAY))
}

/// Turns the choice of when into the API's fields. A day and a choice that disagree are not guessed
/// at.
fn take_choice(form: &Form, employee: &Employee, body: &mut Value) -> Result<(), Stop> {
    let fields = body
        .as_object_mut()
        .map(|fields| (fields.remove("when"), fields.remove("lastDay")));
    let (when, last_day) = fields.unwrap_or_default();
    match (when.as_ref().and_then(Value::as_str), last_day) {
        (Some(END_OF_DAY), None) => {
            return Err(form.refuse("lastDay", "is required for the end of a day"));
        }
        (Some(END_OF_DAY), Some(day)) => {
            if let Some(start) = employee
                .start_date
                .filter(|_| employee.status == "Onboarding")
                && day.as_str() < Some(&start.to_string())
            {
                return Err(form.refuse(
                    "lastDay",
                    &format!("is before their start, on {}", words::day(start)),
                ));
            }
            body["lastDay"] = day;
        }
        (Some(NOW | NEVER_STARTED), Some(day)) if day != json!(employee.last_day) => {
            return Err(form.refuse(
                "lastDay",
                "is only for the end of a day; choose that, or leave this blank",
            ));
        }
        (Some(choice @ (NOW | NEVER_STARTED)), _) => {
            body["neverStarted"] = json!(choice == NEVER_STARTED);
            body["fixedTerm"] = json!(false);
        }
        _ => return Err(form.refuse("when", "must be one of the choices")),
    }
    Ok(())
}

pub async fn terminate(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let employee = employee(&visit, id).await?;
    let (intro, successor) = tokio::join!(
        affected(&visit, id, "This is due back by their last day:"),
        written_by_id(&visit, employee.successor_id)
    );
    let button = if employee.last_day.is_some() {
        "Move the last day"
    } else {
        "Terminate"
    };
    let is_a_term = field(
        "fixedTerm",
        "The last day is the end of a fixed term",
        Kind::Tick,
    );
    let form = Form::new(
        &visit,
        &entry,
        format!("End the employment of {}", employee.name()),
        button,
        &employee.page(),
    )
    .intro(intro)
    .with([
        when_field(&visit, &employee),
        field("lastDay", "Last day", Kind::Date)
            .maybe(employee.last_day)
            .hint(
                "They are employed until this day ends. With a past day, they have left at once.",
            ),
        field("successorId", "Successor", Kind::Person)
            .value(successor?)
            .hint("Takes over their reports, who otherwise go to their manager."),
    ])
    .with(
        (employee.status != "Onboarding")
            .then(|| is_a_term.maybe(employee.fixed_term.then_some(true))),
    )
    .with([field("reason", "Reason", Kind::Note).hint("Only HR sees it.")])
    .on_version(employee.version)
    .grave();
    let mut body = form.read().await?;
    take_choice(&form, &employee, &mut body)?;
    let after: Employee = form
        .send(
            visit.employees(),
            Method::POST,
            &format!("employees/{id}/terminate"),
            &body,
        )
        .await?;
    let outcome = match after.last_day.filter(|_| after.status != "Terminated") {
        Some(day) => format!("They are employed until the end of {}.", words::day(day)),
        None => "The employment has ended.".to_owned(),
    };
    Ok(done(
        &employee.page(),
        format!("The termination is recorded. {outcome}"),
    ))
}

pub async fn void(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let employee = employee(&visit, id).await?;
    let intro = html! {
        p {
            "This is for a record that should never have existed, such as a person who was entered twice. It leaves every "
            "list and report, also for past days, and its number and email addresses become free. "
            strong { "It cannot be undone." } " For someone who has worked here, use Terminate."
        }
        (affected(&visit, id, "IT must check this in or transfer it first:").await)
    };
    Form::new(
        &visit,
        &entry,
        format!("Void the record of {}", employee.name()),
        "Void the record",
        &employee.page(),
    )
    .intro(intro)
    .with([field("reason", "Reason", Kind::Note).required()])
    .on_version(employee.version)
    .grave()
    .submit(visit.employees(), &format!("employees/{id}/void"))
    .await?;
    Ok(done(&employee.page(), "The record is voided."))
}
