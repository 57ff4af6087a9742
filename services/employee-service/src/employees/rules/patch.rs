//! Reading and reducing an [`EmployeePatch`] before it is applied.

use std::ops::Deref;

use api_types::employees::EmployeePatch;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::employees::model::{Employee, EmployeeId, JobField};

pub fn is_empty(patch: &EmployeePatch) -> bool {
    *patch == EmployeePatch::default()
}

/// The manager whom the patch names, unless it clears the field or leaves it alone.
pub fn new_manager(patch: &EmployeePatch) -> Option<EmployeeId> {
    patch.manager_id.flatten().map(EmployeeId::from_uuid)
}

/// The value of a patch's `manager_id` that gives someone this manager, or none.
pub fn set_manager(manager_id: Option<EmployeeId>) -> Option<Option<Uuid>> {
    Some(manager_id.map(EmployeeId::uuid))
}

/// The patch without the values that the employee has already.
pub fn differing_from(patch: EmployeePatch, employee: &Employee) -> EmployeePatch {
    let stored_manager = employee.manager_id.map(EmployeeId::uuid);
    let custom_fields = match patch.custom_fields {
        Some(Some(fields)) => fields
            .differing_from(employee.custom_fields.texts())
            .map(Some),
        cleared_or_absent => cleared_or_absent,
    };

    EmployeePatch {
        first_name: patch
            .first_name
            .filter(|name| **name != employee.first_name),
        employee_number: patch
            .employee_number
            .filter(|number| **number != employee.employee_number),
        last_name: if_different(patch.last_name, &employee.last_name),
        email: if_different(patch.email, &employee.email),
        personal_email: if_different(patch.personal_email, &employee.personal_email),
        job_title: if_different(patch.job_title, &employee.job_title),
        department: if_different(patch.department, &employee.department),
        manager_id: patch.manager_id.filter(|id| *id != stored_manager),
        start_date: patch
            .start_date
            .filter(|day| day.map(|day| day.0) != employee.start_date),
        custom_fields,
    }
}

fn if_different<T: Deref<Target = str>>(
    given: Option<Option<T>>,
    stored: &Option<String>,
) -> Option<Option<T>> {
    given.filter(|given| given.as_deref() != stored.as_deref())
}

/// The fields of the job that the patch sets or clears.
pub fn job_fields(patch: &EmployeePatch) -> Vec<JobField> {
    let mut fields = Vec::new();
    if patch.job_title.is_some() {
        fields.push(JobField::JobTitle);
    }
    if patch.department.is_some() {
        fields.push(JobField::Department);
    }
    if patch.manager_id.is_some() {
        fields.push(JobField::Manager);
    }
    fields
}

/// Takes a field out of the patch, and returns its value if the patch had one.
pub fn take_job_field(patch: &mut EmployeePatch, field: JobField) -> Option<Value> {
    match field {
        JobField::JobTitle => patch.job_title.take().map(|value| json!(value)),
        JobField::Department => patch.department.take().map(|value| json!(value)),
        JobField::Manager => patch.manager_id.take().map(|value| json!(value)),
    }
}
