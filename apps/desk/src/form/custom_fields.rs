//! A record's custom fields in its form: those that it has, and a name and a value for a new one.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{definition::Form, field::text};
use crate::response::EarlyResponse;

const PREFIX: &str = "customFields.";

fn take_text(body: &mut Value, name: &str) -> Option<String> {
    let value = body.as_object_mut()?.remove(name)?;
    value.as_str().map(String::from)
}

impl Form {
    pub fn custom_fields(mut self, stored: &BTreeMap<String, String>) -> Self {
        // A posted field stays in the form even if someone else has removed it meanwhile, so that
        // what the user typed into it is not lost.
        let mut all = BTreeMap::new();
        if let Some(posted) = &self.input.form_fields {
            for name in posted.keys().filter_map(|name| name.strip_prefix(PREFIX)) {
                all.insert(name.to_owned(), String::new());
            }
        }

        all.extend(stored.clone());

        for (name, value) in &all {
            self.fields
                .push(text(&format!("{PREFIX}{name}"), name).value(value));
        }

        self.with([
            text("newName", "New custom field").hint("Such as Cost centre"),
            text("newValue", "Its value"),
        ])
    }

    /// Moves the new custom field's name and value to their place in the body.
    pub(super) fn move_new_custom_field(&self, body: &mut Value) -> Result<(), EarlyResponse> {
        let Some(name) = take_text(body, "newName") else {
            return match take_text(body, "newValue") {
                Some(_) => Err(self.field_error("newName", "needs a name")),
                None => Ok(()),
            };
        };

        let Some(value) = take_text(body, "newValue") else {
            return Err(self.field_error("newValue", "is required for a new custom field"));
        };

        if let Some(stored) = self.field_named(&format!("{PREFIX}{name}"))
            && !stored.value.is_empty()
            && stored.value != value
        {
            let message = "is there already; change it in its own field";
            return Err(self.field_error("newName", message));
        }

        body["customFields"][name] = value.into();
        Ok(())
    }
}
