//! What one row of an employee file says.

use api_types::{employees::EmployeePatch, values::Email};
use chrono::NaiveDate;
use unit_of_work::text;

use super::keys::RowKeys;
use crate::employees::model::Status;

/// A row as it was read. The rules then take out of it whatever is not to be applied.
#[derive(Clone)]
pub struct Row {
    /// The manager is not in it, since the cells that name one must first be resolved.
    pub details: EmployeePatch,

    /// Whether the names were cut out of one cell, so that the position of the cut is a guess.
    pub is_name_split: bool,

    /// The keys of the addresses under less exact headers. They help to find the person, and are
    /// not stored.
    pub other_emails: Box<[String]>,

    /// It stands in for a new person's blank email.
    pub sign_in_name: Option<Email>,

    pub manager_cells: Box<[ManagerCell]>,
    pub last_day: Option<NaiveDate>,
    pub end_source: EndSource,

    /// Whether the file has a column for the last day, besides one for a contract's end.
    pub has_last_day_column: bool,

    /// Whether the file ends at the blank cell for the last day, as if a transfer had broken off
    /// there.
    pub last_day_may_be_cut_off: bool,

    pub effective_on: Option<NaiveDate>,

    /// The status that the row asks for. The rules may change it.
    pub status: Option<Status>,

    /// What the status cell holds.
    pub status_word: StatusWord,

    pub comeback: Option<Comeback>,
    pub on_leave: Option<bool>,
    pub fixed_term: Option<bool>,
    pub never_started: Option<bool>,
    pub started_early: Option<bool>,
}

/// A cell that names the manager, by a number, an email or a name.
#[derive(Clone)]
pub struct ManagerCell {
    pub field: &'static str,
    pub text: String,
}

/// Where a row's last day comes from, or why it has none.
#[derive(Clone, Copy, PartialEq)]
pub enum EndSource {
    /// The row says nothing about it, as when the file has no column for it.
    Unsaid,

    /// Its cell is blank, or says that there is no end.
    Open,

    LastDay,
    Contract,

    /// The row says Terminated, and has no other date for it.
    EffectiveOn,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StatusWord {
    Blank,
    Status(Status),

    /// In some tools they have left, and in others they are only away.
    Inactive,

    /// Such as Full-Time. Some tools keep it in the same column as Terminated.
    EmploymentType,

    Unknown,
}

impl StatusWord {
    /// Whether it says, or may say, that they have left or are leaving.
    pub fn suggests_leaving(self) -> bool {
        matches!(
            self,
            Self::Status(Status::Terminated | Status::Offboarding) | Self::Inactive
        )
    }
}

/// How a sync takes the end of an employment back.
#[derive(Clone, Copy, PartialEq)]
pub enum Comeback {
    CancelTermination,
    Reinstate,
    Rehire(NaiveDate),
}

impl Row {
    pub fn keys(&self) -> RowKeys {
        let key_of = |email: &Option<Option<Email>>| email.as_ref()?.as_deref().map(text::key);
        RowKeys {
            number: self.number_key(),
            email: key_of(&self.details.email),
            personal_email: key_of(&self.details.personal_email),
        }
    }

    pub fn number_key(&self) -> Option<String> {
        self.details.employee_number.as_deref().map(text::key)
    }

    /// The keys of all its addresses.
    pub fn address_keys(&self) -> Vec<String> {
        let keys = self.keys();
        let main_keys = keys.email.into_iter().chain(keys.personal_email);
        main_keys.chain(self.other_emails.iter().cloned()).collect()
    }

    pub fn first_name(&self) -> Option<&str> {
        self.details.first_name.as_deref()
    }

    pub fn last_name(&self) -> Option<&str> {
        self.details.last_name.as_ref()?.as_deref()
    }

    pub fn name_key(&self) -> Option<String> {
        Some(text::name_key(self.first_name()?, self.last_name()))
    }

    pub fn start_date(&self) -> Option<NaiveDate> {
        self.details.start_date.flatten().map(Into::into)
    }

    /// The field that has its last day.
    pub fn end_field(&self) -> &'static str {
        match self.end_source {
            EndSource::Contract => "contractEnd",
            EndSource::EffectiveOn => "effectiveOn",
            EndSource::Unsaid | EndSource::Open | EndSource::LastDay => "lastDay",
        }
    }

    /// Whether the row wants them on leave, if it says. Tools that have a flag for it keep the
    /// status Active during one.
    pub fn wants_leave(&self) -> Option<bool> {
        match self.status {
            Some(Status::OnLeave) => Some(true),
            Some(Status::Active) => self.on_leave.or(Some(false)),
            _ => self.on_leave,
        }
    }

    pub fn says_terminated(&self) -> bool {
        self.status == Some(Status::Terminated)
    }

    /// Whether the status is Inactive, and no leave explains that.
    pub fn says_inactive(&self) -> bool {
        self.status_word == StatusWord::Inactive && self.on_leave != Some(true)
    }

    pub fn says_employed(&self) -> bool {
        matches!(
            self.status,
            Some(Status::Active | Status::OnLeave | Status::Onboarding)
        )
    }
}
