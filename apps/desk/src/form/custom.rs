//! A record's custom fields in its form: those that it has, and room for one more.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Form, field::text};
use crate::outcome::Stop;

const PREFIX: &str = "customFields.";

impl Form {
    pub fn custom_fields(mut self, stored: &BTreeMap<String, String>) -> Self {
        // One that someone else has removed meanwhile still gets its say.
        let posted = self
            .entry
            .posted
            .iter()
            .flat_map(|fields| fields.keys())
            .filter_map(|name| name.strip_prefix(PREFIX));
        let mut all: BTreeMap<String, String> = posted
            .map(|name| (name.to_owned(), String::new()))
            .collect();
        all.extend(stored.clone());
        self.fields.extend(
            all.iter()
                .map(|(name, value)| text(&format!("{PREFIX}{name}"), name).value(value)),
        );
        self.with([
            text("newName", "New custom field").hint("Such as Cost centre"),
            text("newValue", "Its value"),
        ])
    }

    /// Moves the new pair to its place in the body.
    pub(super) fn place_new_custom_field(&self, body: &mut Value) -> Result<(), Stop> {
        let mut take = |name: &str| {
            body.as_object_mut()?
                .remove(name)?
                .as_str()
                .map(String::from)
        };
        match (take("newName"), take("newValue")) {
            (Some(name), Some(value)) => {
                let stored = self
                    .fields
                    .iter()
                    .find(|field| field.name == format!("{PREFIX}{name}"));
                if stored.is_some_and(|field| !field.value.is_empty() && field.value != value) {
                    return Err(
                        self.refuse("newName", "is there already; change it in its own field")
                    );
                }
                body["customFields"][name] = value.into();
                Ok(())
            }
            (Some(_), None) => Err(self.refuse("newValue", "is required for a new custom field")),
            (None, Some(_)) => Err(self.refuse("newName", "needs a name")),
            (None, None) => Ok(()),
        }
    }
}
