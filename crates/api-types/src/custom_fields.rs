//! A request's changes to the texts that a company keeps on a record under names of its own.

use std::collections::BTreeMap;

use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::{Name, Note};

/// How many custom fields one record may have.
pub const MAX_CUSTOM_FIELDS: usize = 50;

/// Merged into the record's custom fields. A `null` removes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Validate, ToSchema)]
#[garde(transparent)]
#[schema(value_type = BTreeMap<String, Option<String>>, example = json!({"Cost centre": "4711"}))]
pub struct CustomFieldsPatch(#[garde(custom(within_limits))] pub BTreeMap<Name, Option<Note>>);

impl From<BTreeMap<Name, Option<Note>>> for CustomFieldsPatch {
    fn from(texts: BTreeMap<Name, Option<Note>>) -> Self {
        Self(texts)
    }
}

impl CustomFieldsPatch {
    /// Lays a patch over the `defaults`, which count for the fields that the patch does not name.
    pub fn over(patch: Option<Self>, defaults: Option<&Self>) -> Option<Self> {
        let Some(mut merged) = defaults.cloned() else {
            return patch;
        };
        if let Some(Self(texts)) = patch {
            merged.0.extend(texts);
        }
        Some(merged)
    }

    /// The part of it that changes something, if any does.
    pub fn differing_from(mut self, stored: &BTreeMap<String, String>) -> Option<Self> {
        self.0
            .retain(|name, text| text.as_deref() != stored.get(&**name).map(String::as_str));
        (!self.0.is_empty()).then_some(self)
    }
}

fn within_limits(texts: &BTreeMap<Name, Option<Note>>, (): &()) -> garde::Result {
    if texts.values().flatten().count() > MAX_CUSTOM_FIELDS {
        let message = format!("must have at most {MAX_CUSTOM_FIELDS} fields");
        return Err(garde::Error::new(message));
    }

    for (name, text) in texts {
        if let Err(report) = name.validate() {
            let message = format!("a field's name {}", messages(&report));
            return Err(garde::Error::new(message));
        }
        if let Err(report) = text.validate() {
            let message = format!("`{}` {}", &**name, messages(&report));
            return Err(garde::Error::new(message));
        }
    }
    Ok(())
}

fn messages(report: &garde::Report) -> String {
    report.iter().map(|(_, error)| error.to_string()).collect()
}
