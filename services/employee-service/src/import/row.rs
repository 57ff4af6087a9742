//! What one row of an employee file says.

use chrono::NaiveDate;
use service_host::sheet::{Cells, names, plain, shown};
use unit_of_work::{
    CustomFieldsPatch, text,
    values::{Email, Name},
};

use crate::domain::{Details, Status};

/// What a column headed `Title` may hold instead of a job.
const SALUTATIONS: [&str; 9] = ["mr", "mrs", "ms", "miss", "mx", "dr", "prof", "herr", "frau"];

#[derive(Clone)]
pub struct Row {
    pub details: Details,
    /// Whether the names were cut out of one cell, so that the place of the cut is a guess.
    pub is_name_split: bool,
    /// The keys of the addresses under less exact headers.
    pub other_emails: Box<[String]>,
    /// It stands in for a new person's blank email.
    pub sign_in_name: Option<Email>,
    /// The cells that name the manager, each after its field.
    pub managers: Box<[(&'static str, String)]>,
    pub last_day: Option<NaiveDate>,
    pub status: Option<Status>,
    pub has_status_cell: bool,
    pub on_leave: Option<bool>,
    pub fixed_term: Option<bool>,
    pub never_started: Option<bool>,
    pub started_early: Option<bool>,
}

impl Row {
    pub fn read(cells: &mut Cells<'_>) -> Self {
        let (first_name, last_name, is_name_split) = name(cells);
        let sign_in_name = cells.text("signInName").map(|cell| Email::from(cell.to_owned()));
        let sign_in_name = sign_in_name.filter(|name| garde::Validate::validate(name).is_ok());
        let is_a_job = |title: &Name| !SALUTATIONS.contains(&plain(title).as_str());
        let job_title =
            cells.value("jobTitle").filter(|title| !cells.is_headed("jobTitle", "title") || is_a_job(title));
        let details = Details {
            employee_number: cells.identifier("employeeNumber"),
            first_name,
            last_name: last_name.map(Some),
            email: if cells.has("email") { cells.value("email") } else { cells.value("signInName") }.map(Some),
            personal_email: cells.value("personalEmail").map(Some),
            job_title: job_title.map(Some),
            department: cells.value("department").map(Some),
            start_date: cells.date("startDate").map(Some),
            custom_fields: cells.custom_fields().map(Some),
            manager_id: None,
        };
        let last_day = cells.end_date("lastDay").map(Into::into);
        let manager = |field| cells.text(field).map(|cell| (field, cell.to_owned()));
        Self {
            details,
            is_name_split,
            other_emails: cells.rivals("email").chain(sign_in_name.as_deref()).map(text::key).collect(),
            sign_in_name,
            managers: ["managerId", "supervisor"].into_iter().filter_map(manager).collect(),
            status: status(cells, last_day.is_some()),
            has_status_cell: cells.text("status").is_some(),
            last_day,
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
        let (details, default) = (&mut self.details, &defaults.details);
        fill(&mut details.email, &self.sign_in_name.take().map(Some));
        fill(&mut details.first_name, &default.first_name);
        fill(&mut details.last_name, &default.last_name);
        fill(&mut details.personal_email, &default.personal_email);
        fill(&mut details.job_title, &default.job_title);
        fill(&mut details.department, &default.department);
        fill(&mut details.start_date, &default.start_date);
        let custom = default.custom_fields.as_ref().and_then(Option::as_ref);
        details.custom_fields = CustomFieldsPatch::over(details.custom_fields.take().flatten(), custom).map(Some);
        fill(&mut self.last_day, &defaults.last_day);
        fill(&mut self.status, &defaults.status);
        fill(&mut self.on_leave, &defaults.on_leave);
        fill(&mut self.fixed_term, &defaults.fixed_term);
        fill(&mut self.never_started, &defaults.never_started);
        fill(&mut self.started_early, &defaults.started_early);
        if self.managers.is_empty() {
            self.managers.clone_from(&defaults.managers);
        }
    }

    /// The keys of its number, its email and its personal email.
    pub fn keys(&self) -> [Option<String>; 3] {
        let email = |email: &Option<Option<Email>>| email.as_ref()?.as_deref().map(text::key);
        let details = &self.details;
        [details.employee_number.as_deref().map(text::key), email(&details.email), email(&details.personal_email)]
    }

    pub fn name(&self) -> (Option<&str>, Option<&str>) {
        (self.details.first_name.as_deref(), self.details.last_name.as_ref().and_then(Option::as_deref))
    }

    pub fn start_date(&self) -> Option<NaiveDate> {
        self.details.start_date.flatten().map(Into::into)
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
            let first = whole.strip_suffix(&**last).filter(|first| first.ends_with(' '));
            let first = first.or_else(|| whole.strip_prefix(&**last)?.strip_prefix(','));
            (first.unwrap_or(whole).to_owned(), None)
        }
        None => names::split(whole),
    };
    let is_split = last_name.is_none();
    (cells.checked("fullName", &first), last_name.or_else(|| cells.checked("fullName", &last?)), is_split)
}

fn status(cells: &mut Cells<'_>, has_last_day: bool) -> Option<Status> {
    let written = cells.text("status")?;
    let word = plain(written);
    let is_about_leave = || {
        let words = names::words(written);
        words.iter().any(|word| word == "leave") && !words.iter().any(|word| word.starts_with("terminat"))
    };
    Some(match word.as_str() {
        "active" | "aktiv" | "employed" | "current" => Status::Active,
        "onboarding" | "futurestart" | "prehire" | "preboarding" => Status::Onboarding,
        "offboarding" | "notice" | "noticeperiod" => Status::Offboarding,
        "onleave" | "loa" | "leaveofabsence" | "sabbatical" | "abwesend" | "auszeit" | "elternzeit" => Status::OnLeave,
        "terminated"
        | "voluntarilyterminated"
        | "involuntarilyterminated"
        | "terminatedforcause"
        | "left"
        | "leaver"
        | "former"
        | "formeremployee"
        | "exemployee"
        | "dismissed"
        | "separated"
        | "retired"
        | "deceased"
        | "ausgeschieden"
        | "ausgetreten" => Status::Terminated,
        // In some tools these have left, and in others they are only away, or working their notice.
        "inactive" | "inaktiv" | "resigned" if has_last_day => return None,
        _ if is_about_leave() => Status::OnLeave,
        _ => {
            let (written, known) = (shown(written), "Active, OnLeave or Terminated");
            cells
                .warn("status", format!("`{written}` is not a known status, so the row's dates decide; write {known}"));
            return None;
        }
    })
}
