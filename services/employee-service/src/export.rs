//! An employee as a row of a file.

use std::collections::HashMap;

use chrono::NaiveDate;
use service_host::sheet::{Columns, Values};

use crate::domain::{Employee, EmployeeId, Status};

pub type Numbers = HashMap<EmployeeId, String>;

pub const COLUMNS: Columns = Columns {
    name: "employees",
    fields: &[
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
    ],
    dates: &["startDate", "lastDay"],
};

/// `numbers` has their manager's.
pub fn values(employee: &Employee, numbers: &Numbers, today: NaiveDate) -> Values {
    let has_begun = employee.status != Status::Onboarding && !employee.never_started;
    let cells = [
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
        // Elsewhere the status tells.
        (employee.status == Status::Offboarding).then(|| employee.on_leave.to_string()),
        Some(employee.fixed_term.to_string()),
        Some(employee.never_started.to_string()),
        Some((has_begun && employee.start_date > Some(today)).to_string()),
    ];
    COLUMNS.values(cells, &employee.custom_fields)
}
