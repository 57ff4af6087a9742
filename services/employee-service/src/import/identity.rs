//! Keeps a row from turning the person whom it matches into another.

use service_host::sheet::{damage, names};
use unit_of_work::{Error, Result, text};

use super::row::Row;
use crate::domain::{Employee, Status};

const WAY: &str = "If it is the same person, make that change with a PATCH first; if not";

/// Takes out of the row what only looks like a change, and refuses it where it may be about someone
/// else.
pub fn guard(row: &mut Row, stored: &Employee, warnings: &mut Vec<Error>) -> Result<()> {
    let whom = stored.label();
    let stored_name = stored.full_name();
    if let Some(worn) = row
        .details
        .employee_number
        .take_if(|number| damage::is_worn_form(number, &stored.employee_number))
    {
        let message = format!(
            "`{}` is what a spreadsheet makes of the number of {whom}, which is kept",
            &*worn
        );
        warnings.push(Error::invalid("employeeNumber", message));
    }
    let (first, last) = row.name();
    let given_name = [first, last]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ");
    if row.is_name_split && names::are_the_same(&given_name, &stored_name) {
        (row.details.first_name, row.details.last_name) = (None, None);
    }
    let (first, last) = row.name();
    let differs = |given: Option<&str>, stored: Option<&str>| {
        given
            .zip(stored)
            .is_some_and(|(given, stored)| names::words(given) != names::words(stored))
    };
    let is_renamed =
        differs(first, Some(&stored.first_name)) || differs(last, stored.last_name.as_deref());
    let has_both_names = first.is_some() && last.is_some() && stored.last_name.is_some();
    let is_a_stranger = has_both_names && !names::are_alike(&given_name, &stored_name);

    let [number, email, _] = row.keys();
    let has_their_email = email
        .iter()
        .chain(&row.other_emails)
        .any(|key| Some(key) == stored.email_key.as_ref());
    let is_renumbered = number
        .as_ref()
        .is_some_and(|number| *number != text::key(&stored.employee_number));
    let refuse = |field, what: &str, otherwise: &str| {
        Err(Error::invalid(
            field,
            format!("belongs to {whom}, {what}. {WAY}, {otherwise}"),
        ))
    };
    let free_it = "take the address from their record, or leave it blank here";
    match (number.is_some(), is_renumbered) {
        (_, true) if is_renamed => refuse(
            "email",
            "and this row has another number and another name",
            free_it,
        ),
        (_, true) if stored.status == Status::Terminated => refuse(
            "email",
            "who has left, and this row has another number",
            free_it,
        ),
        _ if !is_a_stranger => Ok(()),
        (true, false) if has_their_email => {
            warnings.push(Error::invalid(
                "firstName",
                format!("gives {whom} a wholly different name"),
            ));
            Ok(())
        }
        (true, false) => refuse(
            "employeeNumber",
            "and this row has a wholly different name",
            "give the row a number of its own",
        ),
        _ => refuse("email", "and this row has a wholly different name", free_it),
    }
}
