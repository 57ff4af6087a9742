//! Creating, showing and editing employees.

use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, Empty, HistoryEntry, Listing, Page, PathId, Problem, Reader, Routes, Success};
use unit_of_work::{
    CustomFields, CustomFieldsPatch, Error, TenantScope, Tracked,
    values::{Day, Email, Name},
};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::Context,
    domain::{Details, Employee, EmployeeId},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create)).routes(routes!(show, edit)).routes(routes!(history))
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
#[utoipa::path(post, path = "/api/employees", request_body = NewEmployee, responses((status = 201, body = Employee)))]
async fn create(Command(unit, new): Command<NewEmployee>) -> Answer {
    let (context, id) = (Context(&unit), EmployeeId::fresh());
    if let Some(manager_id) = new.manager_id {
        context.hold_org_chart().await?;
        context.check_manager(id, manager_id).await?;
    }
    let number = match new.employee_number {
        Some(number) => number,
        None if new.email.is_some() => context.next_number().await?.into(),
        None => return Err(Error::invalid("email", "is required where there is no employeeNumber").into()),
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
    unit.created("/api/employees", employee).await
}

/// Custom fields are for HR alone.
pub fn as_shown(reader: &Reader, employee: Employee) -> Employee {
    if reader.may_write() { employee } else { Employee { custom_fields: CustomFields::hidden(), ..employee } }
}

/// Show an employee
#[utoipa::path(get, path = "/api/employees/{id}", responses((status = 200, body = Employee)))]
async fn show(reader: Reader, PathId(id): PathId<Employee>) -> Answer {
    Success::of(&as_shown(&reader, reader.get(id).await?))
}

/// Change an employee's details
#[utoipa::path(patch, path = "/api/employees/{id}", request_body = Details, responses((status = 200, body = Employee)))]
async fn edit(PathId(id): PathId<Employee>, Command(unit, details): Command<Details>) -> Answer {
    let (context, new_manager) = (Context(&unit), details.manager_id.flatten());
    if new_manager.is_some() {
        context.lock_org_chart().await?;
    }
    let mut employee = unit.lock::<Employee>(id).await?;
    if let Some(manager_id) = new_manager {
        context.check_manager(id, manager_id).await?;
    }
    employee.apply(|employee| employee.edit(details))?;
    unit.updated(employee).await
}

/// List an employee's changes, with who and when
#[utoipa::path(get, path = "/api/employees/{id}/history", responses((status = 200, body = Page<HistoryEntry>)))]
async fn history(
    reader: Reader,
    PathId(id): PathId<Employee>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    let mut page = reader.history::<Employee>(id, &listing).await?;
    for changes in
        page.items.iter_mut().filter(|_| !reader.may_write()).filter_map(|entry| entry.changes.as_object_mut())
    {
        changes.remove("customFields");
    }
    Ok(page)
}
