//! This service's record of an employee. It follows their newest state, whichever event brought it.

use contracts::{
    asset::{EquipmentOutstanding, EquipmentRecovered},
    employee::{EmployeeState, EmployeeStatus},
};
use unit_of_work::{Aggregate, Announcement, Error, Personal, Result, announce, derived_id, text};
use uuid::Uuid;

use super::Holder;

#[derive(Debug)]
pub enum Change {
    EmployeeChanged,
    Recovered,
    StillOwes,
}

impl Holder {
    pub fn unknown(field: &'static str) -> Error {
        let message =
            "names no employee that the asset service has heard of; if they are new, try again in a moment".into();
        Error::NotHeardOf {
            code: "unknown_employee",
            field,
            message,
        }
    }

    pub(super) fn follow(&mut self, state: &EmployeeState, version: i64) -> Change {
        (self.employee_version, self.employment) = (version, state.employment);
        (self.is_terminated, self.last_day) =
            (state.status == EmployeeStatus::Terminated, state.last_day);
        // They may have come back and left again, though only the last of that was heard.
        if std::mem::replace(&mut self.reinstatements, state.reinstatements) != state.reinstatements
        {
            self.reopen_clearance();
        }
        // After a rewind a newer state can be an earlier employment, or one that has not ended
        // after all.
        let is_owed_a_kit = state.kit_due && !self.is_terminated;
        self.kit_employment = if is_owed_a_kit {
            state.employment
        } else {
            self.kit_employment.min(state.employment)
        };
        self.recovered_employment = self
            .recovered_employment
            .min(state.employment - i32::from(!self.is_terminated));
        self.employee_number.clone_from(&state.employee_number);
        (self.number_key, self.email_key) = (
            text::key(&state.employee_number),
            state.email.as_deref().map(text::key),
        );
        self.name_key = text::name_key(&state.first_name, state.last_name.as_deref());
        if state.is_voided() {
            // Nobody is there to be cleared, or to be found by a file.
            (self.recovered_employment, self.name_key) =
                (state.employment, self.number_key.clone());
        }
        if state.erased {
            self.erase();
        }
        Change::EmployeeChanged
    }

    fn erase(&mut self) {
        let id = self.id.uuid().to_string();
        (self.number_key, self.name_key, self.employee_number) = (id.clone(), id.clone(), id);
        (self.email_key, self.erased) = (None, true);
    }

    pub fn is_voided(&self) -> bool {
        !self.erased && self.employee_number == self.id.uuid().to_string()
    }

    /// The employee service may have forgotten that this leaver owes nothing.
    pub fn reopen_clearance(&mut self) {
        self.recovered_employment = self.recovered_employment.min(self.employment - 1);
    }

    /// Whether an employment that was known to have ended goes on.
    pub fn is_revived_from(&self, before: &Self) -> bool {
        let had_ended = before.employment > self.employment
            || (before.employment == self.employment && before.is_terminated);
        had_ended && !self.is_terminated
    }

    pub fn require_employed(&self) -> Result<()> {
        if self.erased {
            Err(Error::conflict(
                "employee_terminated",
                "the employee has left, and was erased",
            ))
        } else if self.is_terminated {
            Err(Error::conflict(
                "employee_terminated",
                "the employee has left; HR must reinstate or rehire them first",
            ))
        } else {
            Ok(())
        }
    }

    pub fn awaits_recovery(&self) -> bool {
        self.is_terminated && self.recovered_employment < self.employment
    }

    /// For someone who turns out to answer for an asset. It changes only a leaver who was cleared.
    pub fn owe_again(&mut self) -> Change {
        self.reopen_clearance();
        Change::StillOwes
    }

    pub fn recover(&mut self) -> Change {
        self.recovered_employment = self.employment;
        Change::Recovered
    }
}

impl Aggregate for Holder {
    const KIND: &'static str = "employee";
    type Change = Change;

    fn aggregate_id(&self) -> Uuid {
        derived_id(self.id.uuid(), "holder")
    }

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let employee_id = self.id.uuid();
        let employment = self.employment;
        let reinstatements = self.reinstatements;
        match change {
            Change::Recovered => announce(EquipmentRecovered {
                employee_id,
                employment,
                reinstatements,
            }),
            Change::StillOwes => announce(EquipmentOutstanding {
                employee_id,
                employment,
                reinstatements,
            }),
            Change::EmployeeChanged => None,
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
