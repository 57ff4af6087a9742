//! Adding a person, and editing their details.

use std::collections::BTreeMap;

use axum::http::Method;
use client::records::Employee;
use maud::html;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    entry::Entry,
    form::{Field, Form, Kind, field, id_in, people::written_by_id, text},
    lookup::Named,
    outcome::{At, Outcome, Stop, done, half_done},
    rights::Right,
    view::{
        parts::joined,
        words::{explain, full_name},
    },
    visit::Visit,
};

fn fields(stored: Option<&Employee>, manager: &str) -> [Field; 9] {
    let of = |part: fn(&Employee) -> &Option<String>| {
        stored.and_then(|employee| part(employee).as_ref())
    };
    let number = text("employeeNumber", "Employee number");
    let start = field("startDate", "Start date", Kind::Date)
        .maybe(stored.and_then(|employee| employee.start_date));
    [
        text("firstName", "First name")
            .required()
            .maybe(stored.map(|employee| &employee.first_name)),
        text("lastName", "Last name").maybe(of(|employee| &employee.last_name)),
        field("email", "Work email", Kind::Email)
            .maybe(of(|employee| &employee.email))
            .hint(if stored.is_none() {
                "It is needed unless you give a number."
            } else {
                ""
            }),
        field("personalEmail", "Personal email", Kind::Email)
            .maybe(of(|employee| &employee.personal_email))
            .hint("Only HR sees it."),
        text("jobTitle", "Job title").maybe(of(|employee| &employee.job_title)),
        text("department", "Department").maybe(of(|employee| &employee.department)),
        field("managerId", "Manager", Kind::Person).value(manager),
        match stored {
            Some(employee) => number.required().value(&employee.employee_number),
            None => number.hint("Leave it blank for the next free one."),
        },
        if stored.is_some() {
            start.hint("A future date postpones their start.")
        } else {
            start.hint("With a future date, their starter kit is ordered.")
        },
    ]
}

pub async fn create(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let form = Form::new(&visit, &entry, "Add a person", "Add the person", "/people")
        .with(fields(None, ""))
        .with([field("lastDay", "Last day of a fixed term", Kind::Date)
            .hint("Leave it blank if there is no end.")])
        .custom_fields(&BTreeMap::new());
    let mut body = form.read().await?;
    let last_day = body.as_object_mut().and_then(|body| body.remove("lastDay"));
    match last_day
        .as_ref()
        .and_then(Value::as_str)
        .map(|last_day| (last_day, body["startDate"].as_str()))
    {
        Some((_, None)) => return Err(form.refuse("startDate", "is needed for a fixed term")),
        Some((last_day, Some(start))) if last_day < start => {
            return Err(form.refuse("lastDay", "is before the start date"));
        }
        _ => {}
    }
    ask_about_namesakes(&visit, &form, &body).await?;
    let answer: Value = form
        .send(visit.employees(), Method::POST, "employees", &body)
        .await?;
    let id = id_in(&answer);
    let page = format!("/people/{id}");
    let name = full_name(
        entry.typed("firstName"),
        &body["lastName"].as_str().map(String::from),
    );
    if let Some(last_day) = last_day {
        let path = format!("employees/{id}/terminate");
        let key = format!("{}-term", entry.once());
        if let Err(trouble) = visit
            .employees()
            .post::<Value>(
                &path,
                &key,
                &json!({ "lastDay": last_day, "fixedTerm": true }),
            )
            .await
        {
            if trouble.is("idempotency_key_reused") {
                return Err(form.refused(trouble));
            }
            let news = format!(
                "{name} was added, but with no end to the term. {} Set it with Terminate.",
                explain(&trouble)
            );
            return Ok(half_done(&page, news));
        }
    }
    Ok(form.created(&answer, &page, format!("{name} was added.")))
}

async fn ask_about_namesakes(visit: &Visit, form: &Form, body: &Value) -> Result<(), Stop> {
    let names = json!({ "firstName": body["firstName"], "lastName": body["lastName"] });
    let warnings = form
        .duplicates(visit.employees(), "employees", &names)
        .await?;
    let people = visit
        .people(warnings.iter().map(|warning| warning.id).collect())
        .await;
    form.ask_about(&warnings, |warning| {
        html! {
            (people.link(warning.id)) " has the same name"
            @if let Some(namesake) = people.get(warning.id) {
                ": " (joined([&Some(namesake.employee_number.clone()), &namesake.job_title, &namesake.email]))
                @if namesake.status == "Terminated" { ". They have left, and can be rehired from their page" }
            }
            "."
        }
    })
}

pub async fn edit(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let path = format!("employees/{id}");
    let employee: Employee = visit.employees().get(&path).await?;
    let manager = written_by_id(&visit, employee.manager_id).await?;
    let form = Form::new(
        &visit,
        &entry,
        format!("Edit {}", employee.name()),
        "Save",
        &employee.page(),
    )
    .intro("These changes count from today. For another day, plan a change.")
    .with(fields(Some(&employee), &manager))
    .custom_fields(&employee.custom_fields)
    .editing(employee.version);
    form.submit(visit.employees(), &path).await?;
    Ok(done(&employee.page(), "Saved."))
}
