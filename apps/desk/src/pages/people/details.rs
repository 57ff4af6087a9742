//! Adding a person, and editing their details.

use std::collections::BTreeMap;

use api_types::{
    employees::{Employee, EmployeeStatus, Terminate},
    values::Day,
};
use maud::html;
use serde_json::{Value, json};
use uuid::Uuid;

use super::planning::employee_to_change;
use crate::{
    api::ApiResult,
    context::RequestContext,
    form::{
        Field, FieldKind, Form, created_id, day_in, field, people::reference_by_id, take_field,
        text,
    },
    input::{PathParams, RequestInput},
    lookup::Named,
    permission::Permission,
    response::{EarlyResponse, PageResult, redirect_with_success, redirect_with_warning},
    view::parts::joined,
    words::{explain, full_name},
};

fn fields(stored: Option<&Employee>, manager: &str) -> [Field; 9] {
    let mut email = field("email", "Work email", FieldKind::Email);
    let mut number = text("employeeNumber", "Employee number");
    let mut start_date = field("startDate", "Start date", FieldKind::Date);
    if let Some(employee) = stored {
        email = email.optional_value(employee.email.as_ref());
        number = number.required().value(&employee.employee_number);
        start_date = start_date
            .optional_value(employee.start_date)
            .hint("A future date postpones their start.");
    } else {
        email = email.hint("It is needed unless you give a number.");
        number = number.hint("Leave it blank for the next free one.");
        start_date = start_date.hint("With a future date, their starter kit is ordered.");
    }

    [
        text("firstName", "First name")
            .required()
            .optional_value(stored.map(|employee| &employee.first_name)),
        text("lastName", "Last name")
            .optional_value(stored.and_then(|employee| employee.last_name.as_ref())),
        email,
        field("personalEmail", "Personal email", FieldKind::Email)
            .optional_value(stored.and_then(|employee| employee.personal_email.as_ref()))
            .hint("Only HR sees it."),
        text("jobTitle", "Job title")
            .optional_value(stored.and_then(|employee| employee.job_title.as_ref())),
        text("department", "Department")
            .optional_value(stored.and_then(|employee| employee.department.as_ref())),
        field("managerId", "Manager", FieldKind::Person).value(manager),
        number,
        start_date,
    ]
}

/// Takes the last day of a fixed term out of the body, since it is set by a call of its own.
fn take_last_day(form: &Form, body: &mut Value) -> Result<Option<Day>, EarlyResponse> {
    let last_day = day_in(body, "lastDay");
    let Some(typed) = take_field(body, "lastDay") else {
        return Ok(None);
    };
    if body["startDate"].is_null() {
        return Err(form.field_error("startDate", "is needed for a fixed term"));
    }

    // Days are written year first, so they compare as texts.
    if typed.as_str() < body["startDate"].as_str() {
        return Err(form.field_error("lastDay", "is before the start date"));
    }

    Ok(last_day)
}

async fn set_fixed_term(
    context: &RequestContext,
    input: &RequestInput,
    id: Uuid,
    last_day: Day,
) -> ApiResult<Value> {
    let termination = Terminate {
        last_day: Some(last_day),
        fixed_term: Some(true),
        reason: None,
        never_started: None,
        successor_id: None,
    };
    let path = format!("employees/{id}/terminate");
    let key = input.idempotency_key_for("term");
    context.employees().post(&path, &key, &termination).await
}

async fn confirm_namesakes(
    context: &RequestContext,
    form: &Form,
    body: &Value,
) -> Result<(), EarlyResponse> {
    let query = json!({ "firstName": body["firstName"], "lastName": body["lastName"] });
    let warnings = form
        .find_duplicates(context.employees(), "employees", &query)
        .await?;
    let ids = warnings.iter().map(|warning| warning.id).collect();
    let people = context.people(ids).await;

    form.confirm_duplicates(&warnings, |warning| {
        html! {
            (people.link(warning.id)) " has the same name"
            @if let Some(namesake) = people.get(warning.id) {
                @let number = Some(namesake.employee_number.clone());
                ": " (joined([&number, &namesake.job_title, &namesake.email]))
                @if namesake.status == EmployeeStatus::Terminated {
                    ". They have left, and can be rehired from their page"
                }
            }
            "."
        }
    })
}

pub async fn create(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangePeople)?;

    let last_day_field = field("lastDay", "Last day of a fixed term", FieldKind::Date)
        .hint("Leave it blank if there is no end.");
    let title = "Add a person";
    let form = Form::new(&context, &input, title, "Add the person", "/people")
        .with(fields(None, ""))
        .with([last_day_field])
        .custom_fields(&BTreeMap::new());
    let mut body = form.read().await?;
    let last_day = take_last_day(&form, &mut body)?;
    confirm_namesakes(&context, &form, &body).await?;

    let answer: Value = form.post(context.employees(), "employees", &body).await?;
    let id = created_id(&answer);
    let page_url = format!("/people/{id}");
    let name = full_name(input.field("firstName"), body["lastName"].as_str());

    if let Some(last_day) = last_day
        && let Err(error) = set_fixed_term(&context, &input, id, last_day).await
    {
        if error.has_code("idempotency_key_reused") {
            return Err(form.call_error(error));
        }
        let flash = format!(
            "{name} was added, but with no end to the term. {} Set it with Terminate.",
            explain(&error)
        );
        return Ok(redirect_with_warning(&page_url, flash));
    }

    Ok(form.redirect_after_create(&answer, &page_url, format!("{name} was added.")))
}

pub async fn edit(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let employee = employee_to_change(&context, id).await?;
    let manager = reference_by_id(&context, employee.manager_id).await?;
    let no_custom_fields = BTreeMap::new();

    let title = format!("Edit {}", employee.name());
    let page_url = employee.page_url();
    Form::new(&context, &input, title, "Save", &page_url)
        .intro("These changes count from today. For another day, plan a change.")
        .with(fields(Some(&employee), &manager))
        .custom_fields(employee.custom_fields.as_ref().unwrap_or(&no_custom_fields))
        .editing(employee.version)
        .submit(context.employees(), &format!("employees/{id}"))
        .await?;

    Ok(redirect_with_success(&page_url, "Saved."))
}
