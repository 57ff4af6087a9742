//! Creating, showing and editing employees.

use axum::Json;
use garde::Validate;
use serde::Deserialize;
use service_host::{
    Answer, Command, Created, Empty, HistoryEntry, Listing, Page, PathId, Problem, Query, Reader,
    Routes, Success, Warning, Warnings,
};
use unit_of_work::{
    CustomFieldsPatch, Error, Result, TenantScope, Tracked,
    values::{Day, Email, Name},
};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::audience::Audience;
use crate::{
    db::{Context, addresses::namesakes},
    domain::{Details, Employee, EmployeeId},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create))
        .routes(routes!(duplicates))
        .routes(routes!(show, edit))
        .routes(routes!(history))
}

/// An email or an employee number is required.
#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"firstName": "Ada", "lastName": "Müller", "email": "ada@example.com", "jobTitle": "Engineer", "department": "Platform"}))]
struct NewEmployee {
    #[garde(dive)]
    first_name: Name,
    #[garde(dive)]
    last_name: Option<Name>,
    #[garde(dive)]
    email: Option<Email>,
    #[garde(dive)]
    personal_email: Option<Email>,
    /// Generated if absent.
    #[garde(dive)]
    employee_number: Option<Name>,
    #[garde(dive)]
    job_title: Option<Name>,
    #[garde(dive)]
    department: Option<Name>,
    #[schema(value_type = Option<Uuid>)]
    manager_id: Option<EmployeeId>,
    /// A future date gives Onboarding, and any other Active.
    start_date: Option<Day>,
    #[garde(dive)]
    custom_fields: Option<CustomFieldsPatch>,
}

/// Create an employee
///
/// The answer warns of stored employees who have the same name.
#[utoipa::path(post, path = "/api/employees", request_body = NewEmployee, responses((status = 201, body = Created<Employee>)))]
async fn create(Command(unit, new): Command<NewEmployee>) -> Answer {
    let context = Context(&unit);
    let id = EmployeeId::fresh();
    if let Some(manager_id) = new.manager_id {
        context.hold_org_chart().await?;
        context.check_manager(id, manager_id).await?;
    }
    let number = match new.employee_number {
        Some(number) => number,
        None if new.email.is_some() => context.next_number().await?.into(),
        None => {
            return Err(
                Error::invalid("email", "is required where there is no employeeNumber").into(),
            );
        }
    };
    let details = Details {
        first_name: Some(new.first_name),
        employee_number: Some(number),
        last_name: Some(new.last_name),
        email: Some(new.email),
        personal_email: Some(new.personal_email),
        job_title: Some(new.job_title),
        department: Some(new.department),
        manager_id: Some(new.manager_id),
        start_date: Some(new.start_date),
        custom_fields: Some(new.custom_fields),
    };
    let employee = Tracked::create(Employee::enrol(id, details, unit.today())?)?;
    context.check_addresses(None, &employee).await?;
    let warnings = warnings_for(&unit, &employee.first_name, employee.last_name.as_deref()).await?;
    unit.created_with("/api/employees", employee, warnings)
        .await
}

async fn warnings_for(
    scope: &impl TenantScope,
    first_name: &str,
    last_name: Option<&str>,
) -> Result<Vec<Warning>> {
    let namesakes = namesakes(scope, first_name, last_name).await?;
    Ok(namesakes
        .into_iter()
        .map(|id| Warning::possible_duplicate(id, "firstName"))
        .collect())
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Names {
    first_name: Option<String>,
    last_name: Option<String>,
}

/// Show the warnings that a new employee with this name would get; nothing is saved
#[utoipa::path(get, path = "/api/employees/duplicates", params(Names), responses((status = 200, body = Warnings)))]
async fn duplicates(reader: Reader, Query(names): Query<Names>) -> Result<Json<Warnings>, Problem> {
    let first_name = names.first_name.as_deref().unwrap_or_default();
    let warnings = warnings_for(&reader, first_name, names.last_name.as_deref()).await?;
    Ok(Json(Warnings { warnings }))
}

/// Show an employee
#[utoipa::path(get, path = "/api/employees/{id}", responses((status = 200, body = Employee)))]
async fn show(audience: Audience, PathId(id): PathId<Employee>) -> Answer {
    Success::of(&audience.shown(audience.reader.get(id).await?))
}

/// Change an employee's details
///
/// A future `startDate` for someone who is at work postpones their start, as `postpone` does.
#[utoipa::path(patch, path = "/api/employees/{id}", request_body = Details, responses((status = 200, body = Employee)))]
async fn edit(PathId(id): PathId<Employee>, Command(unit, details): Command<Details>) -> Answer {
    let context = Context(&unit);
    let new_manager = details.manager_id.flatten();
    if new_manager.is_some() {
        context.lock_org_chart().await?;
    }
    let mut employee = unit.lock::<Employee>(id).await?;
    if let Some(manager_id) = new_manager {
        context.check_manager(id, manager_id).await?;
    }
    let before = Employee::clone(&employee);
    employee.apply(|employee| employee.edit(details, unit.today()))?;
    context.check_addresses(Some(&before), &employee).await?;
    unit.updated(employee).await
}

/// List an employee's changes, with who and when
#[utoipa::path(get, path = "/api/employees/{id}/history", responses((status = 200, body = Page<HistoryEntry>)))]
async fn history(
    audience: Audience,
    PathId(id): PathId<Employee>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    let page = audience.reader.history::<Employee>(id, &listing).await?;
    Ok(page.map(|entry| audience.shown_change(entry)))
}
