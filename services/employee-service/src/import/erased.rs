//! Keeps a file from bringing back a person who was erased.

use std::collections::HashSet;

use service_host::sheet::names;

use super::row::Row;
use crate::{db::erased_keys::PersonalKey, domain::Employee};

/// Each of a row's keys, after the field that has it.
pub fn keys_in(row: &Row) -> Vec<(&'static str, PersonalKey)> {
    let [number, email, personal_email] = row.keys();
    let mut keys = Vec::from_iter(number.map(|key| ("employeeNumber", PersonalKey::number(&key))));
    keys.extend(
        email
            .iter()
            .chain(&row.other_emails)
            .map(|key| ("email", PersonalKey::address(key))),
    );
    keys.extend(personal_email.map(|key| ("personalEmail", PersonalKey::address(&key))));
    keys
}

/// The field that shows a row to be an erased person's, if one does. `known` is the stored person
/// whom it matches.
pub fn field_that_tells(
    row: &Row,
    known: Option<&Employee>,
    erased: &HashSet<PersonalKey>,
) -> Option<&'static str> {
    // A row that names an erased record by its id has a rule of its own.
    if erased.is_empty() || known.is_some_and(|stored| stored.erased) {
        return None;
    }
    let (fields, keys): (Vec<_>, Vec<_>) = keys_in(row)
        .into_iter()
        .filter(|(_, key)| erased.contains(key))
        .unzip();
    fields
        .first()
        .copied()
        .filter(|_| !known.is_some_and(|stored| is_about(stored, row, &keys)))
}

/// For a row that has keys of an erased person, and matches a stored one: whether it is about the
/// latter.
///
/// HR may have added the erased person again, or given their number or address to someone else. An
/// old row must not overwrite that other person, so it has to agree with the stored record on more
/// than the key that was erased.
fn is_about(stored: &Employee, row: &Row, erased_keys: &[PersonalKey]) -> bool {
    let differs = |given: Option<&str>, stored: Option<&str>| {
        given
            .zip(stored)
            .is_some_and(|(given, stored)| names::words(given) != names::words(stored))
    };
    let (first_name, last_name) = row.name();
    let has_other_name = first_name.is_some()
        && (differs(first_name, Some(&stored.first_name))
            || differs(last_name, stored.last_name.as_deref()));
    let own_keys = PersonalKey::all_of(stored);
    if erased_keys.iter().any(|key| !own_keys.contains(key)) {
        return first_name.is_some() && !has_other_name;
    }
    let row_keys = Vec::from_iter(keys_in(row).into_iter().map(|(_, key)| key));
    let shared_keys = own_keys.iter().filter(|key| row_keys.contains(key)).count();
    !has_other_name || shared_keys > 1
}
