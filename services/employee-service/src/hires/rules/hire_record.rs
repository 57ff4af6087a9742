//! Recording what a hire changed, so that a rescind can undo it.

use api_types::employees::EmployeePatch;
use serde_json::json;

use crate::{
    employees::model::Employee,
    hires::model::{FieldChange, HireRecord},
};

impl HireRecord {
    /// Records that the hire gave these details to someone who was as `before`.
    pub fn record_job(&mut self, given: &EmployeePatch, before: &Employee, after: &Employee) {
        let old_values = json!(before);
        let new_values = json!(given);
        for (field, value) in new_values.as_object().into_iter().flatten() {
            let change = FieldChange {
                from: old_values[field].clone(),
                to: value.clone(),
            };
            self.changes.0.insert(field.clone(), change);
        }

        self.employee_id = Some(after.id);
        self.employment = Some(after.employment);
        self.started_employment |= after.employment > before.employment;
        self.changed_at_version = after.version;
    }

    /// Whether the hire's job is in the employee's present employment.
    pub fn is_in_employment_of(&self, employee: &Employee) -> bool {
        self.employment == Some(employee.employment)
    }

    pub fn is_rescinded(&self) -> bool {
        self.rescinded_at_utc.is_some()
    }
}
