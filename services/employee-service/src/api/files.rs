//! Import and export.

use std::collections::HashMap;

use axum::response::Response;
use service_host::{
    Answer, Problem, Reader, Routes,
    sheet::{self, Import, ImportOptions, ImportReport},
};
use unit_of_work::{Result, TenantScope};
use utoipa_axum::routes;

use crate::{
    db::employee::{Entity, ID},
    domain::Employee,
};

const HEADERS: [&str; 11] = [
    "employeeNumber",
    "firstName",
    "lastName",
    "email",
    "personalEmail",
    "jobTitle",
    "department",
    "manager",
    "startDate",
    "lastDay",
    "status",
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(import)).routes(routes!(export))
}

/// Create and update employees from a CSV file
///
/// Rows match on the employee number, and then on the email. A blank cell leaves a stored value alone.
#[utoipa::path(post, path = "/api/employees/import", params(ImportOptions), responses((status = 200, body = ImportReport)),
    request_body(content = String, content_type = "text/csv", example = "First Name,Last Name,Email\nGrace,Tanaka,grace@example.com\n"))]
async fn import(mut import: Import) -> Answer {
    crate::import::run(&mut import).await?;
    import.finish().await
}

/// Download all employees as a CSV file that imports again
#[utoipa::path(get, path = "/api/employees/export",
    responses((status = 200, body = String, content_type = "text/csv", example = "employeeNumber,firstName\nE000042,Ada\n")))]
async fn export(reader: Reader) -> Result<Response, Problem> {
    sheet::export(reader, Entity, HEADERS, cells).await
}

async fn cells(reader: Reader, page: Vec<Employee>) -> Result<Vec<[Option<String>; 11]>> {
    let managers = reader.rows(Entity).filter(ID.is_any_of(page.iter().filter_map(|employee| employee.manager_id)));
    let numbers: HashMap<_, _> =
        managers.all().await?.into_iter().map(|manager| (manager.id, manager.employee_number)).collect();
    let line = |employee: Employee| {
        [
            Some(employee.employee_number),
            Some(employee.first_name),
            employee.last_name,
            employee.email,
            employee.personal_email,
            employee.job_title,
            employee.department,
            employee.manager_id.and_then(|id| numbers.get(&id).cloned()),
            employee.start_date.map(|day| day.to_string()),
            employee.last_day.map(|day| day.to_string()),
            Some(format!("{:?}", employee.status)),
        ]
    };
    Ok(page.into_iter().map(line).collect())
}
