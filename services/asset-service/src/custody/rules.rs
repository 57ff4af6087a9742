//! The rules of custodies.
//!
//! An asset's custodies never overlap: each ends on or after the day that it began, and the next
//! begins no earlier than that. None begins or ends in the future.

use api_types::values::Note;
use chrono::NaiveDate;
use unit_of_work::{Error, Result, Tracked};

use super::model::{CustodyEntries, Period};
use crate::{holders::model::Holder, inventory::model::Asset};

/// Refuses a custody that would begin in the future, or before the `previous` one ended.
pub fn require_start(day: NaiveDate, previous: Option<&Period>, today: NaiveDate) -> Result<()> {
    if day > today {
        return Err(Error::invalid(
            "assignedOn",
            "is in the future; assign it on the day that it is handed over",
        ));
    }

    let Some(previous) = previous else {
        return Ok(());
    };
    match previous.ended_on {
        Some(ended_on) if day < ended_on => {
            let message = format!(
                "is before {ended_on}, when its last holder's custody ended; \
                 give that day or a later one, or correct that custody first"
            );
            Err(out_of_order("assignedOn", message))
        }
        None if day < previous.began_on => Err(before_start("assignedOn", previous.began_on)),
        _ => Ok(()),
    }
}

/// Refuses a custody that would end in the future, before it began, or after the `next` one began.
pub fn require_end(
    field: &'static str,
    day: NaiveDate,
    began_on: Option<NaiveDate>,
    next: Option<&Period>,
    today: NaiveDate,
) -> Result<()> {
    if day > today {
        return Err(Error::invalid(
            field,
            "is in the future; record it on the day that the asset comes back",
        ));
    }
    if let Some(began_on) = began_on
        && day < began_on
    {
        return Err(before_start(field, began_on));
    }
    if let Some(next) = next
        && day > next.began_on
    {
        let message = format!(
            "is after {}, when its next holder got it; give that day or an earlier one",
            next.began_on
        );
        return Err(out_of_order(field, message));
    }
    Ok(())
}

fn before_start(field: &'static str, began_on: NaiveDate) -> Error {
    let message =
        format!("is before {began_on}, when its holder got it; give that day or a later one");
    out_of_order(field, message)
}

fn out_of_order(field: &'static str, message: String) -> Error {
    Error::Invalid {
        code: "dates_out_of_order",
        field,
        message,
    }
}

/// A note on the end of a custody is about its holder, so an erased holder can have none.
pub fn require_note_allowed(note: Option<&Note>, answerable: Option<&Holder>) -> Result<()> {
    if note.is_some() && answerable.is_some_and(|holder| holder.erased) {
        return Err(Error::conflict(
            "erased",
            "whoever answers for the asset was erased, so no note or reason can be kept; \
             leave it out",
        ));
    }
    Ok(())
}

/// Gives an asset's `latest` custody, if it ended with a return that could be undone.
pub fn require_returned(latest: Option<CustodyEntries>) -> Result<CustodyEntries> {
    match latest {
        Some(custody) if custody.ended_with_return() => Ok(custody),
        _ => Err(Error::conflict(
            "illegal_transition",
            "cannot undo a return: nobody has returned it; assign it instead",
        )),
    }
}

/// Gives an asset back to the holder of the `returned` custody. The new custody begins on the day
/// that the old one ended.
pub fn undo_return(
    asset: &mut Tracked<Asset>,
    holder: &mut Tracked<Holder>,
    returned: Period,
    today: NaiveDate,
) -> Result<()> {
    if holder.erased || holder.is_voided() {
        return Err(Error::conflict(
            "employee_terminated",
            "cannot undo the return: its last holder was erased or voided; \
             report it as lost instead",
        ));
    }

    asset.apply(|asset| asset.record_custody(holder, None, None))?;
    if let Some(day) = returned.ended_on
        && day < today
    {
        asset.set_effective_on(day, &[])?;
    }
    asset.note(Some("The return was a mistake."));

    holder.apply(|holder| Ok(holder.owe_again()))?;
    Ok(())
}
