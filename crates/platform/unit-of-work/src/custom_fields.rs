//! Texts that a company keeps on a record under names of its own.

use std::collections::BTreeMap;

use api_types::custom_fields::{CustomFieldsPatch, MAX_CUSTOM_FIELDS};
use sea_orm::FromJsonQueryResult;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Up to 50 texts by name. They travel in no event.
#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CustomFields {
    pub(crate) texts: BTreeMap<String, String>,

    #[serde(skip)]
    pub(crate) is_hidden: bool,
}

impl CustomFields {
    /// For [`Rows::texts`](crate::Rows::texts).
    pub const NAMES: &str = "jsonb_object_keys(custom_fields)";

    /// Applies a `PATCH` field, whose `null` removes them all.
    pub fn merge(&mut self, patch: Option<Option<CustomFieldsPatch>>) -> Result<()> {
        match patch {
            None => {}
            Some(None) => self.texts.clear(),
            Some(Some(CustomFieldsPatch(texts))) => {
                for (name, text) in texts {
                    match text {
                        Some(text) => self.texts.insert(name.into(), text.into()),
                        None => self.texts.remove(&*name),
                    };
                }
            }
        }

        if self.texts.len() > MAX_CUSTOM_FIELDS {
            let message = format!(
                "would come to more than {MAX_CUSTOM_FIELDS} fields; \
                 remove some by setting them to null"
            );
            return Err(Error::invalid("customFields", message));
        }
        Ok(())
    }

    pub fn into_texts(self) -> BTreeMap<String, String> {
        self.texts
    }

    pub fn texts(&self) -> &BTreeMap<String, String> {
        &self.texts
    }

    /// What stands in for them in an answer to someone who may not read them.
    pub fn hidden() -> Self {
        Self {
            is_hidden: true,
            ..Self::default()
        }
    }

    pub fn is_hidden(&self) -> bool {
        self.is_hidden
    }
}
