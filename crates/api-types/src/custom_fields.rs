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
    /// With the `defaults` for the fields that it does not name.
    pub fn over(patch: Option<Self>, defaults: Option<&Self>) -> Option<Self> {
        let merge =
            |Self(under), Self(over)| Self(BTreeMap::into_iter(under).chain(over).collect());
        defaults.cloned().into_iter().chain(patch).reduce(merge)
    }

    /// The part of it that changes something, if any does.
    pub fn differing_from(mut self, stored: &BTreeMap<String, String>) -> Option<Self> {
        self.0
            .retain(|name, text| text.as_deref() != stored.get(&**name).map(String::as_str));
        (!self.0.is_empty()).then_some(self)
    }
}

fn within_limits(texts: &BTreeMap<Name, Option<Note>>, (): &()) -> garde::Result {
    let cause = |report: garde::Report| {
        report
            .iter()
            .map(|(_, error)| error.to_string())
            .collect::<String>()
    };
    if texts.values().flatten().count() > MAX_CUSTOM_FIELDS {
        return Err(garde::Error::new(format!(
            "must have at most {} fields",
            MAX_CUSTOM_FIELDS
        )));
    }
    texts.iter().try_for_each(|(name, text)| {
        name.validate()
            .map_err(|report| garde::Error::new(format!("a field's name {}", cause(report))))?;
        text.validate()
            .map_err(|report| garde::Error::new(format!("`{}` {}", &**name, cause(report))))
    })
}
