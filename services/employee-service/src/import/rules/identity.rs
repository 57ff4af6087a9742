//! Keeps a row from turning the person whom it matches into another.
//!
//! A company may give a leaver's address or number to someone new. That person's row then matches
//! the leaver's record, and would overwrite it. So a row is refused where its other values point to
//! someone else.

use sheet::{damage, names};
use unit_of_work::{Error, Result, text};

use crate::{
    employees::model::{Employee, Status},
    import::model::Row,
};

/// Takes out of the row what only looks like a change, and refuses it where it may be about someone
/// else.
pub fn guard(row: &mut Row, stored: &Employee, warnings: &mut Vec<Error>) -> Result<()> {
    keep_stored_number_if_damaged(row, stored, warnings);

    // The stored record knows better where the first name ends.
    let stored_name = stored.full_name();
    let given_name = full_name(row);
    if row.is_name_split && names::are_the_same(&given_name, &stored_name) {
        row.details.first_name = None;
        row.details.last_name = None;
    }

    let keys = row.keys();
    let is_renumbered = keys
        .number
        .as_ref()
        .is_some_and(|number| *number != text::key(&stored.employee_number));
    if is_renumbered && has_other_name(row, stored) {
        let reason = "and this row has another number and another name";
        return Err(email_belongs_to(stored, reason));
    }
    if is_renumbered && stored.status == Status::Terminated {
        let reason = "who has left, and this row has another number";
        return Err(email_belongs_to(stored, reason));
    }

    let has_both_names =
        row.first_name().is_some() && row.last_name().is_some() && stored.last_name.is_some();
    if !has_both_names || names::are_alike(&given_name, &stored_name) {
        return Ok(());
    }

    // A wholly different name passes only if both the number and the email are theirs.
    let reason = "and this row has a wholly different name";
    let has_their_number = keys.number.is_some() && !is_renumbered;
    if !has_their_number {
        return Err(email_belongs_to(stored, reason));
    }

    let mut email_keys = keys.email.iter().chain(&row.other_emails);
    let has_their_email = email_keys.any(|key| Some(key) == stored.email_key.as_ref());
    if !has_their_email {
        let remedy = "give the row a number of its own";
        return Err(belongs_to("employeeNumber", stored, reason, remedy));
    }

    let message = format!("gives {} a wholly different name", stored.label());
    warnings.push(Error::invalid("firstName", message));
    Ok(())
}

/// Whether the first or the last name differs. One that either side lacks does not.
pub fn has_other_name(row: &Row, stored: &Employee) -> bool {
    differs(row.first_name(), Some(&stored.first_name))
        || differs(row.last_name(), stored.last_name.as_deref())
}

fn differs(given: Option<&str>, stored: Option<&str>) -> bool {
    match (given, stored) {
        (Some(given), Some(stored)) => names::words(given) != names::words(stored),
        _ => false,
    }
}

fn full_name(row: &Row) -> String {
    let names: Vec<&str> = row
        .first_name()
        .into_iter()
        .chain(row.last_name())
        .collect();
    names.join(" ")
}

/// A spreadsheet may drop a number's leading zeros, or write it as a decimal.
fn keep_stored_number_if_damaged(row: &mut Row, stored: &Employee, warnings: &mut Vec<Error>) {
    if let Some(number) = row.details.employee_number.as_deref()
        && damage::is_mangled_number(number, &stored.employee_number)
    {
        let message = format!(
            "`{number}` is what a spreadsheet makes of the number of {}, which is kept",
            stored.label()
        );
        warnings.push(Error::invalid("employeeNumber", message));
        row.details.employee_number = None;
    }
}

fn email_belongs_to(owner: &Employee, reason: &str) -> Error {
    let remedy = "take the address from their record, or leave it blank here";
    belongs_to("email", owner, reason, remedy)
}

fn belongs_to(field: &'static str, owner: &Employee, reason: &str, remedy: &str) -> Error {
    let message = format!(
        "belongs to {}, {reason}. \
         If it is the same person, make that change with a PATCH first; if not, {remedy}",
        owner.label()
    );
    Error::invalid(field, message)
}
