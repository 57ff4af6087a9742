//! With `sync`, the file is the truth about employment: it may take an ending back, and it shows
//! who is missing.

use std::collections::HashSet;

use chrono::NaiveDate;
use sea_orm::ColumnTrait;
use service_host::{
    Problem,
    sheet::{Import, MissingEmployee},
};
use sheet::Fingerprint;
use unit_of_work::{Error, Result, TenantScope, any_of, text};
use uuid::Uuid;

use super::{
    employment::EARLIER_EMPLOYMENT,
    entry::Entry,
    row::{Comeback, End, Row},
    status::Word,
};
use crate::{
    db::employee::{Column, Entity},
    domain::{
        Employee, EmployeeId,
        Status::{Offboarding, Terminated},
    },
};

/// So many people may leave or come back in one file, however small the staff is.
const MOST_WITHOUT_FORCE: usize = 5;
/// People who are read at once.
const PAGE: usize = 5000;

/// An id, a number, a first and a last name, and an email's key.
type Person = (Uuid, String, String, Option<String>, Option<String>);

/// Sets the row's comeback, if it asks for one. `is_outdated` says that it had dates of an earlier
/// employment.
pub fn follow(
    row: &mut Row,
    stored: &Employee,
    is_outdated: bool,
    today: NaiveDate,
    warnings: &mut Vec<Error>,
) {
    let Some(last_day) = stored.last_day else {
        return;
    };
    let moved_start = row
        .start_date()
        .filter(|start| Some(*start) != stored.start_date);
    let later_start = moved_start.filter(|start| *start > last_day);
    // An unknown word may well mean that they have left.
    let may_be_leaving = row.status == Some(Terminated)
        || matches!(
            row.word,
            Word::Status(Terminated | Offboarding) | Word::Inactive | Word::Unknown
        );

    if stored.status != Terminated {
        if later_start.is_some() && stored.employed {
            let message = format!(
                "is after their last day, {last_day}, so a sync rehires them once that has passed"
            );
            warnings.push(Error::invalid("startDate", message));
            row.forget_employment();
        } else if row.end == End::Open && !may_be_leaving && !row.last_day_may_be_cut_off {
            row.comeback = Some(Comeback::CancelTermination);
        }
        return;
    }

    if let Some(start) = later_start {
        let has_own_end = row.last_day >= Some(start);
        if has_own_end || !may_be_leaving {
            if row.last_day.take_if(|_| !has_own_end).is_some() {
                warnings.push(Error::invalid(row.end_field(), EARLIER_EMPLOYMENT));
            }
            row.comeback = Some(Comeback::Rehire(start));
        } else if row.status != Some(Terminated) || row.last_day.is_none() {
            warnings.push(Error::invalid(
                "startDate",
                "rehires nobody, since the status does not say that they are back",
            ));
            row.forget_employment();
        }
        return;
    }

    let works_on = match row.last_day {
        Some(day) => {
            day >= today
                && day != last_day
                && row.status != Some(Terminated)
                && row.word != Word::Unknown
        }
        // A cell that may be cut off says nothing, so only the status can bring them back.
        None if row.end == End::Open && row.last_day_may_be_cut_off => {
            !may_be_leaving && row.says_employed()
        }
        None if row.end == End::Open => !may_be_leaving,
        None => row.end == End::Unsaid && row.says_employed(),
    };
    if works_on && !is_outdated && row.effective_on <= Some(today) {
        let message = format!(
            "takes back the termination of {}, who had left on {last_day}",
            stored.label()
        );
        warnings.push(Error::invalid(
            if row.end == End::Unsaid {
                "status"
            } else {
                row.end_field()
            },
            message,
        ));
        row.comeback = Some(Comeback::Reinstate);
    } else if row.last_day > Some(today) && !stored.never_started {
        let message = format!("is in the future, but they left on {last_day}, which is kept");
        warnings.push(Error::invalid(row.end_field(), message));
        row.last_day = None;
    }
}

/// Lists the people whom the file lacks, and refuses a file that ends or brings back too many
/// employments. `refused_keys` are the numbers and emails of the rows that were matched to nobody
/// for an error.
pub async fn check_staff(
    import: &mut Import,
    entries: &[Entry],
    in_file: &HashSet<EmployeeId>,
    refused_keys: &HashSet<Fingerprint>,
) -> Result<(), Problem> {
    let staff = import
        .unit
        .rows(Entity)
        .filter(Column::Status.ne(Terminated))
        .filter(Column::Voided.eq(false));
    let mut staff = staff.uuids().await?;
    let endings = entries
        .iter()
        .filter(|entry| entry.brings_end_forward)
        .count();
    let reinstatements = entries
        .iter()
        .filter(|entry| entry.comeback == Some(Comeback::Reinstate))
        .count();
    for (count, verb) in [(endings, "terminate"), (reinstatements, "reinstate")] {
        if count > MOST_WITHOUT_FORCE && 10 * count > staff.len() {
            import.require_force(&format!(
                "the file would {verb} {count} people, and the staff is {}",
                staff.len()
            ))?;
        }
    }

    staff.retain(|id| !in_file.contains(&EmployeeId::from_uuid(*id)));
    staff.sort();
    for ids in staff.chunks(PAGE) {
        let page = import
            .unit
            .rows(Entity)
            .filter(any_of("id", ids.iter().copied()))
            .page(None, PAGE);
        let people: Vec<Person> = page
            .columns(&[
                "id",
                "employee_number",
                "first_name",
                "last_name",
                "email_key",
            ])
            .await?;
        for (id, employee_number, first_name, last_name, email_key) in people {
            let mut keys = email_key.into_iter().chain([text::key(&employee_number)]);
            if !keys.any(|key| refused_keys.contains(&Fingerprint::of(key))) {
                let name = Vec::from_iter([first_name].into_iter().chain(last_name)).join(" ");
                import.add_missing(MissingEmployee {
                    id,
                    employee_number,
                    name,
                });
            }
        }
    }
    Ok(())
}
