//! What one row of an employee file says.

use chrono::NaiveDate;
use service_host::sheet::{Cells, names, plain};
use sheet::{Header, OwnKeys};
use unit_of_work::{
    CustomFieldsPatch, text,
    values::{Email, Name},
};

use super::{
    headers::MANAGER,
    status::{self, Word},
};
use crate::domain::{Details, Status};

/// What a column headed `Title` may hold instead of a job.
const SALUTATIONS: [&str; 9] = [
    "mr", "mrs", "ms", "miss", "mx", "dr", "prof", "herr", "frau",
];

/// The cells that name the manager, each after its field.
pub type ManagerCells = Box<[(&'static str, String)]>;

/// Where a row's last day comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// The file has no column for it.
    Unsaid,
    /// Its cell is blank, or says that there is no end.
    Open,
    LastDay,
    Contract,
    /// The row says Terminated, and has no other date for it.
    EffectiveOn,
}

/// How a sync takes an ending back.
#[derive(Clone, Copy, PartialEq)]
pub enum Comeback {
    CancelTermination,
    Reinstate,
    Rehire(NaiveDate),
}

#[derive(Clone)]
pub struct Row {
    pub details: Details,
    /// Whether the names were cut out of one cell, so that the place of the cut is a guess.
    pub is_name_split: bool,
    /// The keys of the addresses under less exact headers.
    pub other_emails: Box<[String]>,
    /// It stands in for a new person's blank email.
    pub sign_in_name: Option<Email>,
    pub managers: ManagerCells,
    pub last_day: Option<NaiveDate>,
    pub end: End,
    /// Whether the file has a column for the last day, besides one for a contract's end.
    pub has_last_day_column: bool,
    /// Whether the file ends at the blank cell for the last day, as if a transfer had broken off
    /// there.
    pub last_day_may_be_cut_off: bool,
    pub effective_on: Option<NaiveDate>,
    /// The status that the row asks for, which is not always its `word`.
    pub status: Option<Status>,
    pub word: Word,
    pub comeback: Option<Comeback>,
    pub on_leave: Option<bool>,
    pub fixed_term: Option<bool>,
    pub never_started: Option<bool>,
    pub started_early: Option<bool>,
}

impl Row {
    pub fn read(cells: &mut Cells<'_>) -> Self {
        let (first_name, last_name, is_name_split) = name(cells);
        let sign_in_name = cells
            .text("signInName")
            .map(|cell| Email::from(cell.to_owned()));
        let sign_in_name = sign_in_name.filter(|name| garde::Validate::validate(name).is_ok());
        let details = Details {
            employee_number: cells.identifier("employeeNumber"),
            first_name,
            last_name: last_name.map(Some),
            email: if cells.has("email") {
                cells.value("email")
            } else {
                cells.value("signInName")
            }
            .map(Some),
            personal_email: cells.value("personalEmail").map(Some),
            job_title: job_title(cells).map(Some),
            department: cells.value("department").map(Some),
            start_date: cells.date("startDate").map(Some),
            custom_fields: cells.custom_fields().map(Some),
            manager_id: None,
        };
        let (last_day, end) = last_day(cells);
        let word = status::read(cells);
        Self {
            details,
            is_name_split,
            other_emails: cells
                .rivals("email")
                .chain(sign_in_name.as_deref())
                .map(text::key)
                .collect(),
            sign_in_name,
            managers: manager_cells(cells),
            status: if let Word::Status(status) = word {
                Some(status)
            } else {
                None
            },
            word,
            comeback: None,
            last_day,
            end,
            has_last_day_column: cells.has("lastDay"),
            last_day_may_be_cut_off: cells.may_be_cut_off("lastDay"),
            effective_on: cells.date("effectiveOn").map(Into::into),
            on_leave: cells.flag("onLeave"),
            fixed_term: cells.flag("fixedTerm"),
            never_started: cells.flag("neverStarted"),
            started_early: cells.flag("startedEarly"),
        }
    }

    /// For a new person.
    pub fn fill_from(&mut self, defaults: &Self) {
        fn fill<T: Clone>(value: &mut Option<T>, default: &Option<T>) {
            *value = value.take().or_else(|| default.clone());
        }
        let details = &mut self.details;
        let default = &defaults.details;
        fill(&mut details.email, &self.sign_in_name.take().map(Some));
        fill(&mut details.first_name, &default.first_name);
        fill(&mut details.last_name, &default.last_name);
        fill(&mut details.personal_email, &default.personal_email);
        fill(&mut details.job_title, &default.job_title);
        fill(&mut details.department, &default.department);
        fill(&mut details.start_date, &default.start_date);
        let custom = default.custom_fields.as_ref().and_then(Option::as_ref);
        details.custom_fields =
            CustomFieldsPatch::over(details.custom_fields.take().flatten(), custom).map(Some);
        fill(&mut self.last_day, &defaults.last_day);
        fill(&mut self.status, &defaults.status);
        fill(&mut self.on_leave, &defaults.on_leave);
        fill(&mut self.fixed_term, &defaults.fixed_term);
        fill(&mut self.never_started, &defaults.never_started);
        fill(&mut self.started_early, &defaults.started_early);
    }

    /// The keys of its number, its email and its personal email.
    pub fn keys(&self) -> [Option<String>; 3] {
        let email = |email: &Option<Option<Email>>| email.as_ref()?.as_deref().map(text::key);
        let details = &self.details;
        [
            self.number_key(),
            email(&details.email),
            email(&details.personal_email),
        ]
    }

    pub fn number_key(&self) -> Option<String> {
        self.details.employee_number.as_deref().map(text::key)
    }

    /// The keys of all its addresses.
    pub fn address_keys(&self) -> Vec<String> {
        let [_, email, personal_email] = self.keys();
        email
            .into_iter()
            .chain(personal_email)
            .chain(self.other_emails.iter().cloned())
            .collect()
    }

    pub fn name(&self) -> (Option<&str>, Option<&str>) {
        (
            self.details.first_name.as_deref(),
            self.details.last_name.as_ref().and_then(Option::as_deref),
        )
    }

    /// Whether the row wants them on leave. Tools that have the flag keep the status Active during
    /// one.
    pub fn leave(&self) -> Option<bool> {
        match self.status {
            Some(Status::OnLeave) => Some(true),
            Some(Status::Active) => self.on_leave.or(Some(false)),
            _ => self.on_leave,
        }
    }

    /// Only a sync takes Inactive for Terminated.
    pub fn says_left(&self, is_sync: bool) -> bool {
        self.status == Some(Status::Terminated)
            || (is_sync && self.word == Word::Inactive && self.on_leave != Some(true))
    }

    pub fn says_employed(&self) -> bool {
        matches!(
            self.status,
            Some(Status::Active | Status::OnLeave | Status::Onboarding)
        )
    }

    /// The field that has its last day.
    pub fn end_field(&self) -> &'static str {
        match self.end {
            End::Contract => "contractEnd",
            End::EffectiveOn => "effectiveOn",
            _ => "lastDay",
        }
    }

    pub fn start_date(&self) -> Option<NaiveDate> {
        self.details.start_date.flatten().map(Into::into)
    }
}

pub fn has_managers(header: &Header) -> bool {
    MANAGER.fields.iter().any(|field| header.has(field)) || MANAGER.reads_pair(header)
}

pub fn manager_cells(cells: &Cells<'_>) -> ManagerCells {
    let whole = MANAGER
        .fields
        .iter()
        .filter_map(|field| Some((*field, cells.text(field)?.to_owned())));
    whole.chain(MANAGER.pair_in(cells)).collect()
}

/// The keys by which a manager cell may name this row's person.
pub fn own_keys(cells: &mut Cells<'_>) -> OwnKeys {
    let row = Row::read(cells);
    let [number, email, _] = row.keys();
    let (first, last) = row.name();
    [
        number,
        email,
        first.map(|first| text::name_key(first, last)),
    ]
}

fn job_title(cells: &mut Cells<'_>) -> Option<Name> {
    let title: Name = cells.value("jobTitle")?;
    if cells.is_headed("jobTitle", "title") && SALUTATIONS.contains(&plain(&title).as_str()) {
        cells.warn(
            "jobTitle",
            "is a salutation and no job title, so it is not stored",
        );
        return None;
    }
    Some(title)
}

/// A contract's end counts where the row has no other last day.
fn last_day(cells: &mut Cells<'_>) -> (Option<NaiveDate>, End) {
    match (cells.end_date("lastDay"), cells.end_date("contractEnd")) {
        (Some(last_day), contract_end) => {
            if contract_end.is_some_and(|day| day != last_day) {
                cells.warn(
                    "contractEnd",
                    "is not stored, since the row has another last day",
                );
            }
            (Some(last_day.0), End::LastDay)
        }
        (None, Some(contract_end)) => (Some(contract_end.0), End::Contract),
        // A blank contract end says nothing of a resignation.
        (None, None) => (
            None,
            if cells.has("lastDay") {
                End::Open
            } else {
                End::Unsaid
            },
        ),
    }
}

/// A full name is read only where no column has the first name.
fn name(cells: &mut Cells<'_>) -> (Option<Name>, Option<Name>, bool) {
    let last_name: Option<Name> = cells.value("lastName");
    let Some(whole) = cells.text("fullName").filter(|_| !cells.has("firstName")) else {
        return (cells.value("firstName"), last_name, false);
    };
    let (first, last) = match &last_name {
        Some(last) => {
            let first = whole
                .strip_suffix(&**last)
                .filter(|first| first.ends_with(' '));
            let first = first.or_else(|| whole.strip_prefix(&**last)?.strip_prefix(','));
            let first = first.or_else(|| whole.strip_prefix(&**last)?.strip_prefix(' '));
            (first.unwrap_or(whole).to_owned(), None)
        }
        None if cells.is_headed("fullName", "lastnamefirstname") => {
            names::split_family_first(whole)
        }
        None => names::split(whole),
    };
    let is_split = last_name.is_none();
    (
        cells.checked("fullName", &first),
        last_name.or_else(|| cells.checked("fullName", &last?)),
        is_split,
    )
}
