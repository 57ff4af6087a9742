//! How a holder follows an employee's newest state, and when a leaver is cleared.
//!
//! Clearance is counted in employments. A leaver awaits it while `recovered_employment` is below
//! `employment`. Clearing them makes the two equal, and raises `EquipmentRecovered`. Lowering
//! `recovered_employment` again reopens the clearance, so that it is decided and announced anew.

use chrono::NaiveDate;
use contracts::{
    asset::{EquipmentOutstanding, EquipmentRecovered},
    employee::{EmployeeState, EmployeeStatus},
};
use unit_of_work::{
    Aggregate, Announcement, Cleanable, Error, Personal, Result, announce, derived_id,
    stored_text::clean_required, text,
};
use uuid::Uuid;

use super::model::Holder;

/// A change that raises no event is stored in the history under its variant's name.
#[derive(Debug)]
pub enum HolderChange {
    EmployeeChanged,
    Recovered,
    StillOwes,
}

impl Holder {
    /// The refusal of a `field` that names an employee who has no holder yet.
    pub fn unknown(field: &'static str) -> Error {
        Error::NotHeardOf {
            code: "unknown_employee",
            field,
            message: "names no employee that the asset service has heard of; \
                      if they are new, try again in a moment"
                .into(),
        }
    }

    /// Takes an employee's state over. The caller has checked that it is the newest.
    pub fn follow(&mut self, state: &EmployeeState, version: i64) -> HolderChange {
        self.employee_version = version;
        self.follow_employment(state);
        self.follow_names(state);

        if state.is_voided() {
            // Nobody is there to be cleared, or to be found by a file.
            self.recovered_employment = state.employment;
            self.name_key = self.number_key.clone();
        }
        if state.erased {
            self.erase();
        }
        HolderChange::EmployeeChanged
    }

    fn follow_employment(&mut self, state: &EmployeeState) {
        self.employment = state.employment;
        self.is_terminated = state.status == EmployeeStatus::Terminated;
        self.last_day = state.last_day;

        // They may have come back and left again, though only the last of that was heard.
        if self.reinstatements != state.reinstatements {
            self.reinstatements = state.reinstatements;
            self.reopen_clearance();
        }

        // After a rewind a newer state can be of an earlier employment, or of one that has not
        // ended after all. So both counters may have to go down.
        let is_owed_a_kit = state.kit_due && !self.is_terminated;
        self.kit_employment = if is_owed_a_kit {
            state.employment
        } else {
            self.kit_employment.min(state.employment)
        };

        let last_ended_employment = if self.is_terminated {
            state.employment
        } else {
            state.employment - 1
        };
        self.recovered_employment = self.recovered_employment.min(last_ended_employment);
    }

    fn follow_names(&mut self, state: &EmployeeState) {
        self.employee_number.clone_from(&state.employee_number);
        self.number_key = text::key(&state.employee_number);
        self.email_key = state.email.as_deref().map(text::key);
        self.name_key = text::name_key(&state.first_name, state.last_name.as_deref());
    }

    fn erase(&mut self) {
        let id = self.id.uuid().to_string();
        self.number_key = id.clone();
        self.name_key = id.clone();
        self.employee_number = id;
        self.email_key = None;
        self.erased = true;
    }

    /// The employee service replaces a voided employee's number with their id.
    pub fn is_voided(&self) -> bool {
        !self.erased && self.employee_number == self.id.uuid().to_string()
    }

    /// Whether an employment that was known to have ended goes on.
    pub fn is_revived_from(&self, before: &Self) -> bool {
        let had_ended = before.employment > self.employment
            || (before.employment == self.employment && before.is_terminated);
        had_ended && !self.is_terminated
    }

    pub fn require_employed(&self) -> Result<()> {
        if self.erased {
            return Err(Error::conflict(
                "employee_terminated",
                "the employee has left, and was erased",
            ));
        }
        if self.is_terminated {
            return Err(Error::conflict(
                "employee_terminated",
                "the employee has left; HR must reinstate or rehire them first",
            ));
        }
        Ok(())
    }

    /// When an asset of theirs must be back: the day agreed, or their last day if that is earlier.
    pub fn due_date(&self, agreed: Option<NaiveDate>) -> Option<NaiveDate> {
        agreed.into_iter().chain(self.last_day).min()
    }

    /// Whether they have left and are not yet cleared.
    pub fn awaits_recovery(&self) -> bool {
        self.is_terminated && self.recovered_employment < self.employment
    }

    /// Forgets that their present employment was cleared.
    pub fn reopen_clearance(&mut self) {
        self.recovered_employment = self.recovered_employment.min(self.employment - 1);
    }

    /// For someone who turns out to answer for an asset. It changes only a leaver who was cleared.
    pub fn owe_again(&mut self) -> HolderChange {
        self.reopen_clearance();
        HolderChange::StillOwes
    }

    /// Clears them: all their equipment is recovered.
    pub fn recover(&mut self) -> HolderChange {
        self.recovered_employment = self.employment;
        HolderChange::Recovered
    }
}

impl Aggregate for Holder {
    const KIND: &'static str = "employee";
    type Change = HolderChange;

    fn aggregate_id(&self) -> Uuid {
        derived_id(self.id.uuid(), "holder")
    }

    fn announcement(&self, change: &HolderChange) -> Option<Announcement> {
        let employee_id = self.id.uuid();
        let employment = self.employment;
        let reinstatements = self.reinstatements;
        match change {
            HolderChange::Recovered => announce(EquipmentRecovered {
                employee_id,
                employment,
                reinstatements,
            }),
            HolderChange::StillOwes => announce(EquipmentOutstanding {
                employee_id,
                employment,
                reinstatements,
            }),
            HolderChange::EmployeeChanged => None,
        }
    }
}

impl Personal for Holder {
    const IMPERSONAL: &'static [&'static str] = &[
        "employeeVersion",
        "employment",
        "erased",
        "isTerminated",
        "kitEmployment",
        "lastDay",
        "recoveredEmployment",
        "reinstatements",
    ];
}

impl Cleanable for Holder {
    /// A holder has only the keys of their name and email, and not the texts.
    fn clean_texts(&mut self) {
        clean_required(&mut self.employee_number);
        self.number_key = text::key(&self.number_key);
        self.name_key = text::key(&self.name_key);
        self.email_key = self.email_key.as_deref().map(text::key);
    }
}
