//! Cleaning values that are stored already. Unlike a request, a stored value cannot be refused.

use std::collections::BTreeMap;

use crate::{custom_fields::CustomFields, text};

/// A text that would become blank stays as it is.
pub fn clean_required(stored: &mut String) {
    let cleaned = text::clean(stored).into_owned();
    if !cleaned.is_empty() {
        *stored = cleaned;
    }
}

/// A text that would become blank is removed.
pub fn clean_optional(stored: &mut Option<String>) {
    if let Some(text) = stored {
        let cleaned = text::clean(text).into_owned();
        *stored = (!cleaned.is_empty()).then_some(cleaned);
    }
}

/// Cleans the names, and leaves the values. Where two names become one, the second gets a number,
/// so both values stay.
pub fn clean_custom_names(stored: &mut CustomFields) {
    let (mut texts, unclean): (BTreeMap<_, _>, BTreeMap<_, _>) = stored
        .texts()
        .clone()
        .into_iter()
        .partition(|(name, _)| text::clean(name) == *name);

    for (name, value) in unclean {
        let cleaned = text::clean(&name);
        let mut free_name = cleaned.to_string();
        let mut number = 1;
        while free_name.is_empty() || texts.get(&free_name).is_some_and(|other| *other != value) {
            number += 1;
            free_name = format!("{cleaned} ({number})").trim().to_owned();
        }
        texts.insert(free_name, value);
    }
    stored.texts = texts;
    stored.is_hidden = false;
}
