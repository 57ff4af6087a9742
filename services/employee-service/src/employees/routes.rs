//! Creating, finding, showing and editing employees.

use api_types::employees::{
    self as api, DuplicatesFilter, EmployeeFilter, EmployeePatch, NewEmployee,
};
use axum::Json;
use service_host::{
    Answer, Command, Created, Empty, HistoryEntry, Listing, Page, PathId, Problem, Query, Reader,
    Routes, Success, Warning, Warnings,
};
use unit_of_work::{Error, Result, TenantScope, Tracked};
use utoipa_axum::routes;

use super::{
    audience::Audience,
    listing,
    model::{Employee, EmployeeId},
    queries::{addresses, managers, numbers, org_chart, search},
    rules::patch,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create))
        .routes(routes!(list))
        .routes(routes!(duplicates))
        .routes(routes!(show, edit))
        .routes(routes!(history))
}

/// Create an employee
///
/// The answer warns of stored employees who have the same name.
#[utoipa::path(
    post,
    path = "/api/employees",
    request_body = NewEmployee,
    responses((status = 201, body = Created<api::Employee>))
)]
async fn create(Command(unit, new): Command<NewEmployee>) -> Answer {
    let id = EmployeeId::fresh();
    let mut details = as_patch(new);

    if let Some(manager_id) = patch::new_manager(&details) {
        org_chart::lock_shared(&unit).await?;
        managers::check(&unit, id, manager_id).await?;
    }
    if details.employee_number.is_none() {
        let has_email = matches!(details.email, Some(Some(_)));
        if !has_email {
            let message = "is required where there is no employeeNumber";
            return Err(Error::required("email", message).into());
        }
        details.employee_number = Some(numbers::issue(&unit).await?.into());
    }

    let employee = Tracked::create(Employee::enrol(id, details, unit.today())?)?;
    addresses::check(&unit, None, &employee).await?;

    let last_name = employee.last_name.as_deref();
    let warnings = duplicate_warnings(&unit, &employee.first_name, last_name).await?;
    unit.created_with("/api/employees", employee, warnings)
        .await
}

/// The patch that makes this employee out of an empty record.
fn as_patch(new: NewEmployee) -> EmployeePatch {
    let NewEmployee {
        first_name,
        last_name,
        email,
        personal_email,
        employee_number,
        job_title,
        department,
        manager_id,
        start_date,
        custom_fields,
    } = new;

    EmployeePatch {
        first_name: Some(first_name),
        last_name: Some(last_name),
        email: Some(email),
        personal_email: Some(personal_email),
        employee_number,
        job_title: Some(job_title),
        department: Some(department),
        manager_id: Some(manager_id),
        start_date: Some(start_date),
        custom_fields: Some(custom_fields),
    }
}

async fn duplicate_warnings(
    scope: &impl TenantScope,
    first_name: &str,
    last_name: Option<&str>,
) -> Result<Vec<Warning>> {
    let namesakes = search::namesakes(scope, first_name, last_name).await?;
    let warnings = namesakes
        .into_iter()
        .map(|id| Warning::possible_duplicate(id, "firstName"));
    Ok(warnings.collect())
}

/// List employees
#[utoipa::path(
    get,
    path = "/api/employees",
    params(EmployeeFilter),
    responses((status = 200, body = Page<api::Employee>))
)]
async fn list(
    audience: Audience,
    listing: Listing<EmployeeFilter>,
) -> Result<Page<api::Employee>, Problem> {
    let page = listing::page(&audience, &listing).await?;
    Ok(page.map(api::Employee::from))
}

/// Show the warnings that a new employee with this name would get; nothing is saved
#[utoipa::path(
    get,
    path = "/api/employees/duplicates",
    params(DuplicatesFilter),
    responses((status = 200, body = Warnings))
)]
async fn duplicates(
    reader: Reader,
    Query(names): Query<DuplicatesFilter>,
) -> Result<Json<Warnings>, Problem> {
    let first_name = names.first_name.as_deref().unwrap_or_default();
    let warnings = duplicate_warnings(&reader, first_name, names.last_name.as_deref()).await?;
    Ok(Json(Warnings { warnings }))
}

/// Show an employee
#[utoipa::path(get, path = "/api/employees/{id}", responses((status = 200, body = api::Employee)))]
async fn show(audience: Audience, PathId(id): PathId<Employee>) -> Answer {
    let employee = audience.reader.get(id).await?;
    Success::of(&audience.visible(employee))
}

/// Change an employee's details
///
/// A future `startDate` for someone who is at work postpones their start, as `postpone` does.
#[utoipa::path(
    patch,
    path = "/api/employees/{id}",
    request_body = EmployeePatch,
    responses((status = 200, body = api::Employee))
)]
async fn edit(
    PathId(id): PathId<Employee>,
    Command(unit, changes): Command<EmployeePatch>,
) -> Answer {
    let new_manager = patch::new_manager(&changes);
    if new_manager.is_some() {
        org_chart::lock(&unit).await?;
    }
    let mut employee = unit.lock::<Employee>(id).await?;
    if let Some(manager_id) = new_manager {
        managers::check(&unit, id, manager_id).await?;
    }

    let before = Employee::clone(&employee);
    employee.apply(|employee| employee.edit(changes, unit.today()))?;
    addresses::check(&unit, Some(&before), &employee).await?;
    unit.updated(employee).await
}

/// List an employee's changes, with who and when
#[utoipa::path(
    get,
    path = "/api/employees/{id}/history",
    responses((status = 200, body = Page<HistoryEntry>))
)]
async fn history(
    audience: Audience,
    PathId(id): PathId<Employee>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    let page = audience.reader.history::<Employee>(id, &listing).await?;
    Ok(page.map(|entry| audience.visible_change(entry)))
}
