//! Showing a form again, with a refusal beside the field that it is about.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Redirect},
};

use super::{
    definition::Form,
    field::{Field, FieldKind},
    page::FormErrors,
};
use crate::{
    error::{PageError, Refusal},
    response::EarlyResponse,
    words::{explain, field_message, label},
};

/// The problem codes that are about the employee whom the form names.
const CODES_ABOUT_A_PERSON: [&str; 2] = ["employee_terminated", "already_held"];

impl Form {
    /// The form's page with an error of the desk's own. `message` may go on from the field's label,
    /// as "is required" does.
    pub fn field_error(&self, name: &str, message: &str) -> EarlyResponse {
        let label = self.field_named(name).map_or("", |field| &field.label);
        let mut errors = FormErrors::default();
        errors
            .by_field
            .insert(name.to_owned(), field_message(label, message));
        self.page(StatusCode::UNPROCESSABLE_ENTITY, &errors)
    }

    /// The form's page after a call that failed, or an error page if the user may not make the
    /// call.
    pub fn call_error(&self, error: PageError) -> EarlyResponse {
        let mut errors = FormErrors::default();
        match &error {
            PageError::MissingPermission(_) => return error.into(),
            PageError::Unavailable(_) => errors.general.push(format!(
                "{} Send this again in a moment; it will count once.",
                explain(&error)
            )),
            PageError::Refused(refusal) if refusal.status == StatusCode::UNAUTHORIZED => {
                return error.into();
            }
            PageError::Refused(refusal) => match refusal.code.as_str() {
                // The record changed between this request's read and its write. The browser posts
                // the form again, and that merges the two edits.
                "stale_version" if self.is_an_edit => {
                    let repost = Redirect::temporary(&self.input.url());
                    return repost.into_response().into();
                }
                "stale_version" => errors.is_stale = true,
                "idempotency_key_reused" => errors.is_key_reused = true,
                _ if !refusal.errors.is_empty() => self.add_field_errors(refusal, &mut errors),
                code => match self.field_for_code(code) {
                    Some(field) => errors.add(field, explain(&error)),
                    None => errors.general.push(explain(&error)),
                },
            },
        }

        self.page(error.status(), &errors)
    }

    fn add_field_errors(&self, refusal: &Refusal, errors: &mut FormErrors) {
        for error in &refusal.errors {
            match self.field_for_api_name(&error.field) {
                Some(field) => errors.add(field, field.error_sentence(&error.message)),
                None => {
                    let sentence = field_message(&label(&error.field), &error.message);
                    errors.general.push(sentence);
                }
            }
        }
    }

    /// The field that a service means. It may name an object's field without the object, or an item
    /// of a list, as in `categories[2]`.
    fn field_for_api_name(&self, api_name: &str) -> Option<&Field> {
        let name = api_name.split('[').next().unwrap_or_default();
        if let Some(field) = self.field_named(name) {
            return Some(field);
        }

        let wanted = label(name);
        self.fields
            .iter()
            .find(|field| field.name.split('.').any(|part| label(part) == wanted))
    }

    /// The field that a refusal with no field errors is about. For `duplicate_employee_number`,
    /// that is `employeeNumber`.
    fn field_for_code(&self, code: &str) -> Option<&Field> {
        if CODES_ABOUT_A_PERSON.contains(&code) {
            return self
                .fields
                .iter()
                .find(|field| field.kind == FieldKind::Person);
        }

        let duplicated = code.strip_prefix("duplicate_")?.replace('_', " ");
        self.fields
            .iter()
            .find(|field| label(&field.name).to_lowercase() == duplicated)
    }
}
