//! Keeps a file from bringing back a person who was erased.
//!
//! The HR tool that writes the file may still have them. Their record here no longer matches their
//! row, so they would be created anew. A row is therefore skipped if it has a number or an address
//! that an erased person had.

use std::collections::HashSet;

use super::identity::has_other_name;
use crate::{employees::model::Employee, erasure::model::PersonalKey, import::model::Row};

/// One of a row's keys, with the field that has it.
pub struct FieldKey {
    pub field: &'static str,
    pub key: PersonalKey,
}

pub fn keys_in(row: &Row) -> Vec<FieldKey> {
    let row_keys = row.keys();
    let mut keys = Vec::new();
    let mut add = |field, key| keys.push(FieldKey { field, key });

    if let Some(number) = &row_keys.number {
        add("employeeNumber", PersonalKey::number(number));
    }
    for email in row_keys.email.iter().chain(&row.other_emails) {
        add("email", PersonalKey::address(email));
    }
    if let Some(email) = &row_keys.personal_email {
        add("personalEmail", PersonalKey::address(email));
    }
    keys
}

/// The field that shows a row to be an erased person's, if one does. `stored` is the person whom
/// the row matches.
pub fn telling_field(
    row: &Row,
    stored: Option<&Employee>,
    erased: &HashSet<PersonalKey>,
) -> Option<&'static str> {
    // A row that names an erased record by its id has a rule of its own, in the matcher.
    if erased.is_empty() || stored.is_some_and(|stored| stored.erased) {
        return None;
    }

    let mut erased_keys = keys_in(row);
    erased_keys.retain(|found| erased.contains(&found.key));
    let first = erased_keys.first()?;
    if stored.is_some_and(|stored| is_about(stored, row, &erased_keys)) {
        return None;
    }
    Some(first.field)
}

/// For a row that has keys of an erased person, and matches a stored one: whether it is about the
/// latter.
///
/// HR may have added the erased person again, or given their number or address to someone else. An
/// old row must not overwrite that other person, so it has to agree with the stored record on more
/// than the key that was erased.
fn is_about(stored: &Employee, row: &Row, erased_keys: &[FieldKey]) -> bool {
    let has_name = row.first_name().is_some();
    let is_renamed = has_name && has_other_name(row, stored);
    let stored_keys = PersonalKey::all_of(stored);

    // The row would give them an erased key that they do not have yet.
    let brings_erased_key = erased_keys
        .iter()
        .any(|erased| !stored_keys.contains(&erased.key));
    if brings_erased_key {
        return has_name && !is_renamed;
    }

    let row_keys = keys_in(row);
    let shared_keys = stored_keys
        .iter()
        .filter(|key| row_keys.iter().any(|found| found.key == **key))
        .count();
    !is_renamed || shared_keys > 1
}
