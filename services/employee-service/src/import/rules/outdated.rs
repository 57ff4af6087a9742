//! Keeps an old file from undoing what has happened since it was written.

use chrono::NaiveDate;
use unit_of_work::{Error, Result};

use crate::{
    employees::model::{Employee, Status},
    import::model::Row,
};

pub const EARLIER_EMPLOYMENT: &str = "is of an earlier employment, and changes nothing";

/// Takes the dates of an earlier employment out of a rehired person's row, and returns whether it
/// had any. Many tools keep a person's first start date, or their first leaving, for good.
pub fn drop_earlier_employment(
    row: &mut Row,
    stored: &Employee,
    warnings: &mut Vec<Error>,
) -> bool {
    let was_rehired = stored.employment > 1;
    if !was_rehired {
        return false;
    }
    let Some(began) = stored.first_day() else {
        return false;
    };

    let is_earlier = |day: NaiveDate| Some(day) <= stored.previous_last_day;
    let has_old_end = row
        .last_day
        .is_some_and(|day| Some(day) != stored.last_day && (day < began || is_earlier(day)));

    // An employment that never began may have been meant to start on any day.
    let never_began = has_old_end && row.last_day < row.start_date() && row.says_terminated();
    let has_old_start = row.start_date().is_some_and(|day| {
        let is_before_old_end = has_old_end && Some(day) <= row.last_day;
        Some(day) != stored.start_date && (is_earlier(day) || never_began || is_before_old_end)
    });
    if !has_old_end && !has_old_start {
        return false;
    }

    let field = if has_old_end {
        row.end_field()
    } else {
        "startDate"
    };
    warnings.push(Error::invalid(field, EARLIER_EMPLOYMENT));

    if has_old_end {
        row.last_day = None;
    }
    if has_old_start {
        row.details.start_date = None;
    }

    // The status is of that employment too, unless a last day of the present one is left.
    if row.last_day.is_none() && (has_old_start || row.says_terminated()) {
        row.status = None;
    }
    true
}

/// For an import that is no sync, and so may neither bring a leaver back nor repeat a termination
/// that was taken back.
pub fn refuse_if_it_undoes_a_decision(
    row: &Row,
    stored: &Employee,
    withdrawn_last_days: &[NaiveDate],
) -> Result<()> {
    if stored.status == Status::Terminated {
        refuse_return(row, stored)
    } else if stored.last_day.is_none() {
        refuse_old_termination(row, stored, withdrawn_last_days)
    } else {
        Ok(())
    }
}

fn refuse_return(row: &Row, leaver: &Employee) -> Result<()> {
    let new_start = row
        .start_date()
        .filter(|start| Some(*start) != leaver.start_date);

    // A last day before the start is that of someone who never came.
    let stays_away = row.says_terminated() && row.last_day.is_some() && row.last_day < new_start;
    if let Some(left) = leaver.last_day
        && new_start > Some(left)
        && !stays_away
    {
        let message = format!(
            "is after {left}, when they left; without `sync=true` a file brings nobody back: \
             rehire them, or reinstate them if they never left"
        );
        return Err(Error::invalid("startDate", message));
    }
    Ok(())
}

fn refuse_old_termination(
    row: &Row,
    stored: &Employee,
    withdrawn_last_days: &[NaiveDate],
) -> Result<()> {
    let came_back = stored.employment > 1 || stored.reinstatements > 0;
    match row.last_day {
        Some(day) if withdrawn_last_days.contains(&day) => {
            let message = "is that of a termination which was taken back; \
                           if they are leaving after all, use their `terminate` action; \
                           if not, empty the cell";
            Err(Error::invalid("lastDay", message))
        }
        None if came_back && row.says_terminated() => {
            let message = "is Terminated with no last day, \
                           and they were rehired or reinstated after leaving once; \
                           if they have left again, give the last day";
            Err(Error::invalid("status", message))
        }
        _ => Ok(()),
    }
}
