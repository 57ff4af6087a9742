//! What is remembered of each hire, so that it happens once and a rescind can undo it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sea_orm::{FromJsonQueryResult, FromQueryResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ApplicationId, Details, Employee, EmployeeId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub from: Value,
    pub to: Value,
}

/// By the field's name in the API.
#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct FieldChanges(pub BTreeMap<String, FieldChange>);

#[derive(Clone, Debug, Default, PartialEq, FromQueryResult)]
pub struct HireRecord {
    pub application_id: ApplicationId,
    /// Absent where the rescind came first.
    pub employee_id: Option<EmployeeId>,
    /// The employment that the job is in. Absent or 0 where the hire gave no job.
    pub employment: Option<i32>,
    /// Whether that employment began with this hire.
    pub started_employment: bool,
    pub hired_at_utc: Option<DateTime<Utc>>,
    pub rescinded_at_utc: Option<DateTime<Utc>>,
    /// Each field that the hire set, even to the value that it had.
    pub changes: FieldChanges,
    /// The employee's version after those changes. It puts one person's hires in order.
    pub changed_at_version: i64,
}

impl HireRecord {
    /// Notes that the hire gave these details to someone who was as `before`.
    pub fn note_job(&mut self, given: &Details, before: &Employee, after: &Employee) {
        let stored = json!(before);
        let given = json!(given);
        for (field, to) in given.as_object().into_iter().flatten() {
            self.changes.0.insert(
                field.clone(),
                FieldChange {
                    from: stored[field].clone(),
                    to: to.clone(),
                },
            );
        }
        self.employee_id = Some(after.id);
        self.employment = Some(after.employment);
        self.started_employment |= after.employment > before.employment;
        self.changed_at_version = after.version;
    }

    pub(super) fn is_for(&self, employee: &Employee) -> bool {
        self.employment == Some(employee.employment)
    }
}
