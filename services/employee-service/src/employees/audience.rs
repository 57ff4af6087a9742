//! What each role is shown of an employee.

use axum::{extract::FromRequestParts, http::request::Parts};
use service_host::{App, Caller, HistoryEntry, Problem, Reader};
use unit_of_work::CustomFields;

use super::model::Employee;

/// The roles that may read and search personal emails.
pub const PERSONAL_EMAIL_ROLES: [&str; 2] = ["hr", "privacy"];

/// A caller who reads employees.
#[derive(Clone)]
pub struct Audience {
    pub reader: Reader,
    pub sees_personal_email: bool,
}

impl FromRequestParts<App> for Audience {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let reader = Reader::from_request_parts(parts, app).await?;
        let caller = parts.extensions.get::<Caller>();
        let sees_personal_email =
            caller.is_some_and(|caller| caller.require_any(&PERSONAL_EMAIL_ROLES).is_ok());
        Ok(Self {
            reader,
            sees_personal_email,
        })
    }
}

impl Audience {
    /// Custom fields are for `hr` alone.
    pub fn sees_custom_fields(&self) -> bool {
        self.reader.may_write()
    }

    /// The employee without the fields that this caller may not read.
    pub fn visible(&self, mut employee: Employee) -> Employee {
        if !self.sees_custom_fields() {
            employee.custom_fields = CustomFields::hidden();
        }
        if !self.sees_personal_email {
            employee.personal_email = None;
        }
        employee
    }

    /// The history entry without its changes to those fields.
    pub fn visible_change(&self, mut entry: HistoryEntry) -> HistoryEntry {
        if let Some(changes) = entry.changes.as_object_mut() {
            if !self.sees_custom_fields() {
                changes.remove("customFields");
            }
            if !self.sees_personal_email {
                changes.remove("personalEmail");
            }
        }
        entry
    }
}
