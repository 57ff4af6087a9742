//! Turning a posted form into a body for the API.

use api_types::values::Day;
use axum::http::StatusCode;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{definition::Form, field::Field, page::FormErrors};
use crate::{company::Company, response::EarlyResponse};

/// Takes a field out of a body that [`Form::read`] gave.
pub fn take_field(body: &mut Value, name: &str) -> Option<Value> {
    body.as_object_mut()?.remove(name)
}

/// A name with a dot, such as `salary.amount`, is that of a field in an object.
fn set_field(body: &mut Value, name: &str, value: Value) {
    match name.split_once('.') {
        Some((object, inner_name)) => body[object][inner_name] = value,
        None => body[name] = value,
    }
}

fn conflict_message(field: &Field) -> String {
    let change = if field.value.is_empty() {
        "cleared this".into()
    } else {
        format!("changed this to “{}”", field.value)
    };
    format!("Someone else has {change} meanwhile. Save again to replace that with yours.")
}

impl Form {
    /// What was typed, as a body for the API. The error is the form's page: it has not been posted
    /// yet, or something in it is wrong.
    pub async fn read(&self) -> Result<Value, EarlyResponse> {
        if !self.input.is_posted() {
            return Err(self.page(StatusCode::OK, &FormErrors::default()));
        }

        self.require_same_company()?;

        let mut body = json!({});
        let mut errors = FormErrors::default();
        for field in &self.fields {
            if self.is_untouched(field) {
                continue;
            }
            if self.was_changed_by_someone_else(field) {
                errors.add(field, conflict_message(field));
                errors.conflicts.push(field.name.clone());
                continue;
            }

            let typed = self.input.field(&field.name);
            match field.parse(&self.context, typed).await {
                Err(message) => errors.add(field, field.error_sentence(&message)),
                // A blank field clears the value in an edit, and is left out otherwise.
                Ok(Value::Null) if !self.is_an_edit => {}
                Ok(value) => set_field(&mut body, &field.name, value),
            }
        }

        if !errors.conflicts.is_empty() {
            return Err(self.page(StatusCode::CONFLICT, &errors));
        }

        if !errors.by_field.is_empty() {
            return Err(self.page(StatusCode::UNPROCESSABLE_ENTITY, &errors));
        }

        self.move_new_custom_field(&mut body)?;
        Ok(body)
    }

    fn was_changed_by_someone_else(&self, field: &Field) -> bool {
        self.is_an_edit
            && self
                .seen_value(field)
                .is_some_and(|seen| seen != field.value)
    }

    /// The user may have opened or left the sample data in another tab since the form was shown.
    fn require_same_company(&self) -> Result<(), EarlyResponse> {
        let company = self.context.company;
        let seen = self.input.optional_field("company");
        if seen.is_none_or(|seen| seen == company.name()) {
            return Ok(());
        }

        let current = match company {
            Company::Sample => "the sample data",
            Company::Own => "your own company",
        };
        let mut errors = FormErrors::default();
        errors.general.push(format!(
            "Nothing was saved, since you are now in {current}. Send this again to save it there."
        ));

        Err(self.page(StatusCode::CONFLICT, &errors))
    }

    /// Checks the version in the desk, for an action whose call is about another record than that
    /// of [`on_version`](Self::on_version).
    pub fn require_version(&self) -> Result<(), EarlyResponse> {
        if let Some(seen) = self.seen_version()
            && Some(seen) != self.version
        {
            let errors = FormErrors {
                is_stale: true,
                ..FormErrors::default()
            };
            return Err(self.page(StatusCode::PRECONDITION_FAILED, &errors));
        }
        Ok(())
    }
}

/// The day in a date field of a body that [`Form::read`] gave.
pub fn day_in(body: &Value, name: &str) -> Option<Day> {
    body[name].as_str()?.parse().ok().map(Day)
}

/// The id in a field of such a body, or of a service's answer.
pub fn id_in(body: &Value, name: &str) -> Option<Uuid> {
    body[name].as_str()?.parse().ok()
}
