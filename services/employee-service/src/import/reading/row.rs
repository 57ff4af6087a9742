//! Turning one row's cells into a [`Row`]. `Cells` collects the errors and warnings on the way, in
//! the order in which the cells are read.

use api_types::{
    employees::EmployeePatch,
    values::{Email, Name},
};
use chrono::NaiveDate;
use garde::Validate;
use sheet::{Cells, Header, OwnKeys, names, plain};
use unit_of_work::text;

use super::status;
use crate::import::{
    headers::MANAGER,
    model::{EndSource, ManagerCell, Row, StatusWord},
};

/// What a column headed `Title` may hold instead of a job.
const SALUTATIONS: [&str; 9] = [
    "mr", "mrs", "ms", "miss", "mx", "dr", "prof", "herr", "frau",
];

struct PersonName {
    first: Option<Name>,
    last: Option<Name>,
    is_split: bool,
}

struct End {
    last_day: Option<NaiveDate>,
    source: EndSource,
}

pub fn row(cells: &mut Cells<'_>) -> Row {
    let name = person_name(cells);
    let sign_in_name = cells
        .text("signInName")
        .map(|cell| Email::from(cell.to_owned()))
        .filter(|address| address.validate().is_ok());
    let email_field = if cells.has("email") {
        "email"
    } else {
        "signInName"
    };

    // A blank cell leaves the stored value alone, so no field is ever `Some(None)`.
    let details = EmployeePatch {
        employee_number: cells.identifier("employeeNumber"),
        first_name: name.first,
        last_name: name.last.map(Some),
        email: cells.value(email_field).map(Some),
        personal_email: cells.value("personalEmail").map(Some),
        job_title: job_title(cells).map(Some),
        department: cells.value("department").map(Some),
        start_date: cells.date("startDate").map(Some),
        custom_fields: cells.custom_fields().map(Some),
        manager_id: None,
    };

    let end = end(cells);
    let status_word = status::read(cells);
    let status = match status_word {
        StatusWord::Status(status) => Some(status),
        _ => None,
    };
    let other_emails = cells
        .alternatives("email")
        .chain(sign_in_name.as_deref())
        .map(text::key)
        .collect();

    Row {
        details,
        is_name_split: name.is_split,
        other_emails,
        sign_in_name,
        manager_cells: manager_cells(cells),
        status,
        status_word,
        comeback: None,
        last_day: end.last_day,
        end_source: end.source,
        has_last_day_column: cells.has("lastDay"),
        last_day_may_be_cut_off: cells.may_be_cut_off("lastDay"),
        effective_on: cells.date("effectiveOn").map(Into::into),
        on_leave: cells.flag("onLeave"),
        fixed_term: cells.flag("fixedTerm"),
        never_started: cells.flag("neverStarted"),
        started_early: cells.flag("startedEarly"),
    }
}

pub fn has_managers(header: &Header) -> bool {
    MANAGER.fields.iter().any(|field| header.has(field)) || MANAGER.reads_pair(header)
}

/// A first and a last name in two columns count as one cell.
pub fn manager_cells(cells: &mut Cells<'_>) -> Box<[ManagerCell]> {
    let single = MANAGER.fields.iter().filter_map(|&field| {
        let text = cells.text(field)?.to_owned();
        Some(ManagerCell { field, text })
    });
    let pair = MANAGER
        .pair_in(cells)
        .map(|(field, text)| ManagerCell { field, text });
    single.chain(pair).collect()
}

/// The keys by which a manager cell may name this row's person.
pub fn own_keys(cells: &mut Cells<'_>) -> OwnKeys {
    let row = row(cells);
    let keys = row.keys();
    [keys.number, keys.email, row.name_key()]
}

fn job_title(cells: &mut Cells<'_>) -> Option<Name> {
    let title: Name = cells.value("jobTitle")?;
    if cells.is_headed("jobTitle", "title") && SALUTATIONS.contains(&plain(&title).as_str()) {
        let message = "is a salutation and no job title, so it is not stored";
        cells.warn("jobTitle", message);
        return None;
    }
    Some(title)
}

/// A contract's end counts where the row has no other last day.
fn end(cells: &mut Cells<'_>) -> End {
    let last_day = cells.end_date("lastDay");
    let contract_end = cells.end_date("contractEnd");
    if last_day.is_some() && contract_end.is_some() && last_day != contract_end {
        let message = "is not stored, since the row has another last day";
        cells.warn("contractEnd", message);
    }

    let source = if last_day.is_some() {
        EndSource::LastDay
    } else if contract_end.is_some() {
        EndSource::Contract
    } else if cells.has("lastDay") {
        EndSource::Open
    } else {
        // A blank contract end says nothing of a resignation.
        EndSource::Unsaid
    };
    End {
        last_day: last_day.or(contract_end).map(Into::into),
        source,
    }
}

/// A full name is read only where no column has the first name.
fn person_name(cells: &mut Cells<'_>) -> PersonName {
    let last_name: Option<Name> = cells.value("lastName");
    let full_name = match cells.text("fullName") {
        Some(full_name) if !cells.has("firstName") => full_name,
        _ => {
            return PersonName {
                first: cells.value("firstName"),
                last: last_name,
                is_split: false,
            };
        }
    };

    if let Some(last_name) = last_name {
        return PersonName {
            first: cells.checked("fullName", without_last_name(full_name, &last_name)),
            last: Some(last_name),
            is_split: false,
        };
    }

    let (first, last) = if cells.is_headed("fullName", "lastnamefirstname") {
        names::split_family_first(full_name)
    } else {
        names::split(full_name)
    };
    PersonName {
        first: cells.checked("fullName", &first),
        last: last.and_then(|last| cells.checked("fullName", &last)),
        is_split: true,
    }
}

/// Takes "Müller" out of "Ada Müller", "Müller, Ada" or "Müller Ada".
fn without_last_name<'a>(full_name: &'a str, last_name: &str) -> &'a str {
    if let Some(first) = full_name.strip_suffix(last_name)
        && first.ends_with(' ')
    {
        return first;
    }
    full_name
        .strip_prefix(last_name)
        .and_then(|rest| rest.strip_prefix([',', ' ']))
        .unwrap_or(full_name)
}
