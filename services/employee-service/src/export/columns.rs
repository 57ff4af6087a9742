//! An employee as a row of a file. An import's preview shows its changes in the same form.

use std::collections::HashMap;

use chrono::NaiveDate;
use service_host::sheet::{Columns, Values};

use crate::employees::model::{Employee, EmployeeId, Status};

/// A file names a manager by their employee number.
pub type ManagerNumbers = HashMap<EmployeeId, String>;

/// Add a new column at the end. Programs that read an export may go by a column's position.
const FIELDS: [&str; 15] = [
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
    "onLeave",
    "fixedTerm",
    "neverStarted",
    "startedEarly",
];

pub const COLUMNS: Columns = Columns {
    name: "employees",
    fields: &FIELDS,
    dates: &["startDate", "lastDay"],
};

pub fn values(employee: &Employee, numbers: &ManagerNumbers, today: NaiveDate) -> Values {
    let has_begun = employee.status != Status::Onboarding && !employee.never_started;
    let started_early = has_begun && employee.start_date > Some(today);

    // Any other status tells by itself whether they are on leave.
    let on_leave = (employee.status == Status::Offboarding).then_some(employee.on_leave);

    let cells: [Option<String>; FIELDS.len()] = [
        Some(employee.employee_number.clone()),
        Some(employee.first_name.clone()),
        employee.last_name.clone(),
        employee.email.clone(),
        employee.personal_email.clone(),
        employee.job_title.clone(),
        employee.department.clone(),
        employee.manager_id.and_then(|id| numbers.get(&id).cloned()),
        employee.start_date.map(|day| day.to_string()),
        employee.last_day.map(|day| day.to_string()),
        Some(format!("{:?}", employee.status)),
        on_leave.map(|on_leave| on_leave.to_string()),
        Some(employee.fixed_term.to_string()),
        Some(employee.never_started.to_string()),
        Some(started_early.to_string()),
    ];
    COLUMNS.values(cells, &employee.custom_fields)
}
