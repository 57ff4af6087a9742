//! In a sync the file is the truth about employment, so a row may take the end of one back.
//!
//! | The record | The row | The comeback |
//! |---|---|---|
//! | is leaving | has a blank last day | the termination is cancelled |
//! | has left | starts after their last day | they are rehired |
//! | has left | has no last day, or a new one that has not passed | they are reinstated |
//!
//! A wrong comeback gives a leaver their accounts again, so every doubt counts against one: a
//! status that may mean that they have left, a cell that may be cut off, or dates of an earlier
//! employment.

use chrono::NaiveDate;
use unit_of_work::Error;

use super::outdated::EARLIER_EMPLOYMENT;
use crate::{
    employees::model::{Employee, Status},
    import::model::{Comeback, EndSource, Row, StatusWord},
};

/// Which employment the row's dates were about when it was read.
#[derive(Clone, Copy, PartialEq)]
pub enum RowDates {
    Current,
    OfEarlierEmployment,
}

/// Sets the row's comeback, if it asks for one.
pub fn find_comeback(
    row: &mut Row,
    stored: &Employee,
    dates: RowDates,
    today: NaiveDate,
    warnings: &mut Vec<Error>,
) {
    let Some(last_day) = stored.last_day else {
        return;
    };
    let later_start = row
        .start_date()
        .filter(|start| Some(*start) != stored.start_date && *start > last_day);

    if stored.status != Status::Terminated {
        if later_start.is_some() && stored.employed {
            let message = format!(
                "is after their last day, {last_day}, so a sync rehires them once that has passed"
            );
            warnings.push(Error::invalid("startDate", message));
            drop_employment(row);
        } else if has_open_end(row) && !may_be_leaving(row) {
            row.comeback = Some(Comeback::CancelTermination);
        }
        return;
    }

    if let Some(start) = later_start {
        rehire(row, start, warnings);
        return;
    }

    let is_about_today = dates == RowDates::Current && row.effective_on <= Some(today);
    if is_about_today && says_they_work_on(row, last_day, today) {
        let field = match row.end_source {
            EndSource::Unsaid => "status",
            _ => row.end_field(),
        };
        let message = format!(
            "takes back the termination of {}, who had left on {last_day}",
            stored.label()
        );
        warnings.push(Error::invalid(field, message));
        row.comeback = Some(Comeback::Reinstate);
    } else if row.last_day > Some(today) && !stored.never_started {
        let message = format!("is in the future, but they left on {last_day}, which is kept");
        warnings.push(Error::invalid(row.end_field(), message));
        row.last_day = None;
    }
}

/// For a leaver's row that starts after their last day.
fn rehire(row: &mut Row, start: NaiveDate, warnings: &mut Vec<Error>) {
    // With both of its dates, the row is a whole new employment, whatever its status.
    if row.last_day >= Some(start) {
        row.comeback = Some(Comeback::Rehire(start));
    } else if !may_be_leaving(row) {
        if row.last_day.is_some() {
            warnings.push(Error::invalid(row.end_field(), EARLIER_EMPLOYMENT));
            row.last_day = None;
        }
        row.comeback = Some(Comeback::Rehire(start));
    } else if !row.says_terminated() || row.last_day.is_none() {
        let message = "rehires nobody, since the status does not say that they are back";
        warnings.push(Error::invalid("startDate", message));
        drop_employment(row);
    }
}

/// Whether a leaver's row says that they did not leave on `left_on`.
fn says_they_work_on(row: &Row, left_on: NaiveDate, today: NaiveDate) -> bool {
    if let Some(day) = row.last_day {
        let may_have_left = row.says_terminated() || row.status_word == StatusWord::Unknown;
        return day >= today && day != left_on && !may_have_left;
    }

    match row.end_source {
        // A cell that may be cut off says nothing, so only the status can bring them back.
        EndSource::Open => !may_be_leaving(row) && (has_open_end(row) || row.says_employed()),
        EndSource::Unsaid => row.says_employed(),
        EndSource::LastDay | EndSource::Contract | EndSource::EffectiveOn => false,
    }
}

/// Whether the cell for the last day is blank, and can be trusted to be.
fn has_open_end(row: &Row) -> bool {
    row.end_source == EndSource::Open && !row.last_day_may_be_cut_off
}

/// An unknown word may well mean that they have left.
fn may_be_leaving(row: &Row) -> bool {
    row.says_terminated()
        || row.status_word.suggests_leaving()
        || row.status_word == StatusWord::Unknown
}

/// Leaves the row with nothing to say about when they work here.
fn drop_employment(row: &mut Row) {
    row.details.start_date = None;
    row.last_day = None;
    row.end_source = EndSource::Unsaid;
    row.status = None;
    row.status_word = StatusWord::Blank;
}
